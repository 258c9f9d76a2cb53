#include "store/store.hpp"

#include <gtest/gtest.h>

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
