#include "store/shared_store.hpp"

#include <fmt/core.h>

namespace ingot::inline store {
namespace {

std::string record_name(const std::string& file_name) {
    return "name-" + Digest::of(file_name).hex();
}

}  // namespace

Digest supply(Store& store, const fs::path& file) {
    if (!fs::is_regular_file(file))
        throw InputError(fmt::format("{} is not a file", file.native()));
    const fs::path draft = store.scratch();
    const Digest sha256 = Digest::of_copy(file, draft);
    store.publish(draft, Bucket::supplied, sha256.hex());
    store.put(Bucket::supplied, record_name(file.filename()), sha256.hex());
    offer_supplied(store, sha256);
    return sha256;
}

std::optional<Digest> find_supplied(const Store& store, const std::string& name) {
    const std::optional<fs::path> record = store.find(Bucket::supplied, record_name(name));
    return record ? Digest::parse(read_file(*record)) : std::nullopt;
}

bool offer_supplied(Store& store, const Digest& sha256) {
    if (store.find(Bucket::downloads, sha256.hex())) return true;
    const std::optional<fs::path> file = store.find(Bucket::supplied, sha256.hex());
    if (!file) return false;
    const fs::path draft = store.scratch();
    fs::create_hard_link(*file, draft);
    store.publish(draft, Bucket::downloads, sha256.hex());
    return true;
}

void throw_not_supplied(const Origin& origin, const std::string& name, const std::string& help,
                        const std::optional<Digest>& sha256) {
    throw InputError(origin,
                     fmt::format("{}{} must be added manually, and is not in the store", name,
                                 sha256 ? fmt::format(" (SHA-256 {})", sha256->hex()) : ""),
                     fmt::format("{}\nThen run: ingot cache add PATH/TO/{}",
                                 help.empty() ? "Get the file from its publisher." : help, name));
}

bool offer_download(Store& store, const Digest& sha256, std::optional<std::uint64_t> size,
                    const Activity* progress, const std::stop_token& stop) {
    // A file of another size than the caller expects counts as absent.
    if (offer_supplied(store, sha256) &&
        (!size || fs::file_size(store.entry(Bucket::downloads, sha256.hex())) == *size)) {
        return true;
    }
    const fs::path draft = store.scratch();
    SharedStore* shared = store.shared();
    if (shared == nullptr || !shared->take(sha256, size, draft, progress, stop)) return false;
    store.publish(draft, Bucket::downloads, sha256.hex());
    return true;
}

}  // namespace ingot::inline store
