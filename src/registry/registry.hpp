#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/reporter.hpp"
#include "fetch/settings.hpp"
#include "registry/descriptor.hpp"
#include "registry/reference.hpp"

namespace ingot {

class RegistrySession;

struct RegistryOptions {
    /// Asks for the right to write. Without it, a mirror in the settings stands in for the
    /// registry.
    bool push = false;
    /// Uses http. Otherwise only a registry on loopback that doesn't speak TLS gets that.
    bool plain_http = false;
    /// Other repositories of the same registry, such as "team/base", that may have the same blobs.
    Strings mount_from;
};

/// A blob to send: the file `path`, or `text` if that is empty.
struct BlobUpload {
    Digest digest;
    std::uint64_t size = 0;
    fs::path path;
    std::string text;
    /// As RegistryOptions::mount_from, and tried before those.
    Strings mount_from;

    static BlobUpload of_text(std::string bytes);
};

/// A blob to receive. `path` is created or replaced, and is absent unless the hash was right.
struct BlobDownload {
    Digest digest;
    /// If it is known, no more than this is read.
    std::optional<std::uint64_t> size;
    fs::path path;
};

enum class BlobFate { present, mounted, sent };

/// One repository of an OCI registry. Any thread may call it, and constructing one is free.
/// Requests log in, follow redirects and are retried. Failures, being offline among them, are
/// WorkErrors; bytes with the wrong hash are a MismatchError (fetch/fetcher.hpp).
class Registry {
public:
    /// The reference's tag and digest play no part.
    Registry(const ImageReference& repository, const Settings& settings, Reporter& reporter,
             RegistryOptions options = {});
    Registry(const Registry&) = delete;
    Registry& operator=(const Registry&) = delete;
    ~Registry();

    /// REGISTRY/REPOSITORY.
    [[nodiscard]] const std::string& name() const { return name_; }

    /// Looks for the login now. Some credential helpers work only outside ingot's namespaces.
    void find_login();

    /// The blob's size; nothing if the repository lacks it.
    std::optional<std::uint64_t> has_blob(const Digest& digest);
    /// False if the repository lacks it, or `stop` was requested. `progress` may be null.
    bool get_blob(const BlobDownload& blob, const Activity* progress = nullptr,
                  const std::stop_token& stop = {});
    /// A blob that fits in memory, such as a config; nothing if the repository lacks it.
    std::optional<std::string> get_text(const Digest& digest);
    /// Gets several at a time, and throws a NotFoundError if one is missing. `arrived` may be
    /// empty, and is called from any thread.
    void get_blobs(const std::vector<BlobDownload>& blobs,
                   const std::function<void(std::size_t index)>& arrived = {});

    /// Sends a blob, unless it is there or can be mounted. `progress` may be null.
    BlobFate put_blob(const BlobUpload& blob, const Activity* progress = nullptr,
                      const std::stop_token& stop = {});
    /// Puts several at a time, the biggest first. A repeated digest is `present` the second time.
    std::vector<BlobFate> put_blobs(const std::vector<BlobUpload>& blobs);

    /// `selector` is a tag or "sha256:HEX", which is verified. Nothing if there is none.
    std::optional<OciDocument> get_manifest(const std::string& selector);
    /// With no tag, it goes by its digest alone. What it points to must be there already.
    void put_manifest(const OciDocument& document, const std::string& tag = {});

    /// Puts a manifest that has a `subject`, and lists it under the tag sha256-HEX where the
    /// registry doesn't keep track of referrers.
    void put_referrer(const OciDocument& document);
    /// The manifests whose `subject` this is.
    std::vector<Descriptor> referrers(const Digest& subject);

private:
    /// Streams a blob, resuming after cuts. `restart` is called if what has come so far is void.
    bool read_blob(const BlobDownload& blob, const Sink& sink, const std::function<void()>& restart,
                   const Activity* progress, const std::stop_token& stop);

    std::string name_;
    Reporter& reporter_;
    Strings mount_from_;
    std::unique_ptr<RegistrySession> session_;
};

/// Calls `work` for 0 to `count` - 1, in that order, on as many threads as suit one registry. The
/// first failure stops the rest and is thrown.
void for_each_transfer(std::size_t count,
                       const std::function<void(std::size_t, const std::stop_token&)>& work);

}  // namespace ingot
