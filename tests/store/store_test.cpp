#include "store/store.hpp"

#include <gtest/gtest.h>

#include "base/digest.hpp"

namespace ingot {
namespace {

TEST(Store, EntriesAppearWholeAndOutliveTheRun) {
    const TemporaryDirectory root;
    {
        Store store(root.path() / "new/store");
        const fs::path draft = store.scratch();
        write_file(draft, "one");
        EXPECT_FALSE(store.find(Shelf::blobs, "a"));
        store.publish(draft, Shelf::blobs, "a");
    }
    const Store store(root.path() / "new/store");
    EXPECT_EQ(read_file(store.find(Shelf::blobs, "a").value_or("")), "one");
    EXPECT_FALSE(store.find(Shelf::layers, "a"));
    EXPECT_EQ(fs::status(store.root()).permissions(), fs::perms::owner_all);
}

TEST(Store, AFileReplacesAnEntryAndADirectoryGivesWay) {
    const TemporaryDirectory root;
    Store store(root.path());
    for (const char* text : {"first", "second"}) {
        store.put(Shelf::indexes, "a", text);
        const fs::path draft = store.scratch();
        write_file(draft / "file", text);
        store.publish(draft, Shelf::unpacked, "a");
    }
    EXPECT_EQ(read_file(store.entry(Shelf::indexes, "a")), "second");
    EXPECT_EQ(read_file(store.entry(Shelf::unpacked, "a") / "file"), "first");
}

TEST(Store, FindingAnEntryMarksItAsUsed) {
    const TemporaryDirectory root;
    Store store(root.path());
    const fs::path path = store.put(Shelf::blobs, "a", "");
    const auto long_ago = fs::last_write_time(path) - std::chrono::hours(24);
    fs::last_write_time(path, long_ago);
    ASSERT_TRUE(store.find(Shelf::blobs, "a"));
    EXPECT_GT(fs::last_write_time(path), long_ago);
}

TEST(Store, AFileThatWasWrittenToIsAbsentUnlessAHashVouchesForIt) {
    const TemporaryDirectory root;
    Store store(root.path());
    const std::string name = Digest::of("right").hex();
    const auto is_found_with = [&](Shelf shelf, std::string_view bytes) {
        const fs::path path = store.put(shelf, name, "right");
        EXPECT_TRUE(store.find(shelf, name));
        const auto stored = fs::last_write_time(path);
        write_file(path, bytes);
        fs::last_write_time(path, stored + std::chrono::milliseconds(1));
        return store.find(shelf, name).has_value();
    };
    for (const Shelf shelf : {Shelf::indexes, Shelf::layers, Shelf::packs}) {
        EXPECT_FALSE(is_found_with(shelf, "wrong"));
    }
    for (const Shelf shelf : {Shelf::downloads, Shelf::blobs, Shelf::supplied}) {
        EXPECT_FALSE(is_found_with(shelf, "wrong"));
        EXPECT_TRUE(is_found_with(shelf, "right"));
    }
}

TEST(Store, ScratchGoesWithItsOwnerAndNoSooner) {
    const TemporaryDirectory root;
    fs::path draft;
    {
        Store store(root.path());
        draft = store.scratch();
        write_file(draft, "");
        const fs::path abandoned = store.root() / "scratch/killed/file";
        write_file(abandoned, "");
        const Store other(root.path());
        EXPECT_TRUE(fs::exists(draft));
        EXPECT_FALSE(fs::exists(abandoned));
    }
    EXPECT_FALSE(fs::exists(draft));
}

}  // namespace
}  // namespace ingot
