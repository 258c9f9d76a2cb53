#include "resolve/indexes.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/archive_reader.hpp"
#include "catalog/keys.hpp"

namespace ingot {
namespace {

constexpr int sync_attempts = 3;
constexpr useconds_t sync_pause = 300'000;

using Form = std::pair<std::string, ListedFile>;

/// The ways in which an index is offered, the best first.
std::vector<Form> listed_forms(const Release& release, const std::string& path) {
    std::vector<Form> forms;
    for (const char* suffix : {".xz", ".zst", ".gz", ".bz2", ""}) {
        const auto found = release.files.find(path + suffix);
        if (found != release.files.end()) forms.emplace_back(*found);
    }
    return forms;
}

/// Named by the hash that the download was checked against, so that no repository can put its own
/// contents under another's name.
std::string entry_name(const ListedFile& file) {
    return "packages-" + (file.sha256.empty() ? file.sha512 : file.sha256);
}

void refuse_new_keys(const Repo& repo, const Keyring& keyring, const LockedRepo& previous) {
    const Strings& trusted = previous.fingerprints;
    const auto known = [&](const std::string& fingerprint) {
        return std::count(trusted.begin(), trusted.end(), fingerprint) > 0;
    };
    const Strings& offered = keyring.fingerprints;
    if (!repo.fingerprint.empty() || std::all_of(offered.begin(), offered.end(), known)) return;
    throw WorkError(
        fmt::format("the key of repository `{}` has changed: the lock has {}, but {} has {}",
                    repo.id, join(trusted, ", "), repo.key, join(offered, ", ")),
        fmt::format("If its owner confirms the new key, accept it with `fingerprint = \"{}\"` "
                    "under [repos.{}].",
                    *std::find_if_not(offered.begin(), offered.end(), known), repo.id));
}

}  // namespace

Location IndexLoader::Suite::location(const std::string& file) const {
    std::string path;
    for (const std::string& part : split(flat() ? name : "dists/" + name, '/')) {
        if (!part.empty() && part != ".") path += part + '/';
    }
    return {repo.id, repo.url, path + file};
}

std::string IndexLoader::Suite::describe(const std::string& file) const {
    return fmt::format("{} of repository `{}`", location(file).path, repo.id);
}

Indexes IndexLoader::load(const Manifest& manifest, const LockedImage* previous) {
    Indexes indexes;
    for (const Repo& repo : manifest.repos) {
        const Keyring keyring = load_keyring(repo, manifest.base.distribution,
                                             previous ? previous->find_repo(repo.id) : nullptr);
        LockedRepo locked{.id = repo.id,
                          .url = repo.url,
                          .suites = repo.suites,
                          .components = repo.components,
                          .key_url = recorded_key_url(repo),
                          .stated_fingerprint = repo.fingerprint};
        std::set<std::string> signers;
        for (const std::string& name : repo.suites) {
            const Verified suite = load_suite({repo, keyring, name}, manifest.arch, indexes.lists);
            locked.releases.push_back({name, suite.sha256, suite.release.date});
            signers.insert(suite.signers.begin(), suite.signers.end());
        }
        if (repo.key.empty()) {
            locked.fingerprints.assign(signers.begin(), signers.end());
        } else {
            locked.fingerprints = keyring.fingerprints;
            locked.key = keyring.bytes;
        }
        indexes.repos.push_back(std::move(locked));
    }
    return indexes;
}

Keyring IndexLoader::load_keyring(const Repo& repo, const std::string& distribution,
                                  const LockedRepo* previous) {
    if (repo.key.empty()) return parse_keyring(distribution_keyring(distribution), repo);
    const bool was_locked = previous != nullptr && !previous->key.empty();
    Keyring keyring;
    if (!key_is_url(repo)) {
        keyring = read_key_file(repo);
    } else if (const auto fetched = fetcher_.fetch_current({.url = repo.key})) {
        keyring = parse_keyring(read_file(fetched->path), repo);
    } else if (was_locked && previous->key_url == repo.key) {
        reporter_.warn(fmt::format("{} is gone; using the key in the lock", repo.key));
        keyring = parse_keyring(previous->key, repo);
    } else {
        throw WorkError(fmt::format("{}: the key of repository `{}` was not found at {}",
                                    repo.origin.str(), repo.id, repo.key),
                        "Correct `key`.");
    }
    if (was_locked) refuse_new_keys(repo, keyring, *previous);
    return keyring;
}

IndexLoader::Verified IndexLoader::load_suite(const Suite& suite, const std::string& arch,
                                              std::vector<PackageIndex>& lists) {
    const Digest key = CacheKey("suite")
                           .add("id", suite.repo.id)
                           .add("url", suite.repo.url)
                           .add("suite", suite.name)
                           .add("keys", suite.keyring.bytes)
                           .digest();
    for (int attempt = 1;; ++attempt) {
        if (!releases_.contains(key)) releases_[key] = load_release(suite);
        const Verified& verified = releases_[key];
        try {
            std::vector<PackageIndex> found;
            for (const std::string& path : index_paths(suite, verified.release, arch)) {
                found.push_back({suite.repo.id, load_index(suite, verified.release, path),
                                 verified.release.priority});
            }
            lists.insert(lists.end(), found.begin(), found.end());
            return verified;
        } catch (const MismatchError& error) {
            if (attempt == sync_attempts) {
                throw WorkError(error.what(),
                                "The index is not the one that the signed Release file lists. The "
                                "mirror is being updated or was tampered with: try again later, "
                                "or use another.");
            }
            reporter_.detail(fmt::format("{}; starting again from the Release file", error.what()));
        }
        releases_.erase(key);
        usleep(sync_pause);
    }
}

SignedText IndexLoader::fetch_signed_release(const Suite& suite) {
    if (const auto inline_signed = fetcher_.fetch_current(suite.location("InRelease"))) {
        return verify_signature(inline_signed->path, std::nullopt, suite.keyring,
                                suite.describe("InRelease"), store_);
    }
    const auto plain = fetcher_.fetch_current(suite.location("Release"));
    if (!plain) {
        throw WorkError(fmt::format("repository `{}` has no {} or Release at {}", suite.repo.id,
                                    suite.location("InRelease").path, suite.repo.url),
                        "Check its URL and suite.");
    }
    const auto signature = fetcher_.fetch_current(suite.location("Release.gpg"));
    if (!signature) {
        throw WorkError(
            suite.describe("Release") + " is not signed: there is no InRelease or Release.gpg",
            "ingot uses signed repositories only. Sign it with `gpg --clearsign`.");
    }
    return verify_signature(plain->path, signature->path, suite.keyring, suite.describe("Release"),
                            store_);
}

IndexLoader::Verified IndexLoader::load_release(const Suite& suite) {
    const SignedText signed_text = fetch_signed_release(suite);
    const std::string subject = suite.describe("Release");
    const Release release = parse_release(signed_text.text, subject);
    if (release.valid_until && *release.valid_until < now_) {
        const std::string expired = subject + " expired on " + format_time(*release.valid_until);
        if (!fetcher_.accepts_stale(suite.location(""))) {
            throw WorkError(expired,
                            fmt::format("Check this machine's clock, use a current mirror, "
                                        "or add \"{}\" to the setting `allow-stale`.",
                                        suite.repo.id));
        }
        reporter_.warn(expired + "; it may lack security updates");
    }
    return {release, Digest::of(signed_text.text), signed_text.signers};
}

Strings IndexLoader::index_paths(const Suite& suite, const Release& release,
                                 const std::string& arch) {
    Strings paths, lacking;
    const auto add = [&](const std::string& path) {
        if (!listed_forms(release, path).empty()) paths.push_back(path);
    };
    if (suite.flat()) add("Packages");
    for (const std::string& component : suite.flat() ? Strings() : suite.repo.components) {
        const std::size_t before = paths.size();
        add(fmt::format("{}/binary-{}/Packages", component, arch));
        if (release.separate_all) add(component + "/binary-all/Packages");
        if (paths.size() == before) lacking.push_back(component);
    }
    const std::string complaint =
        fmt::format("{} lists no packages for {}{}", suite.describe("Release"), arch,
                    lacking.empty() ? "" : " in " + join(lacking, ", "));
    if (paths.empty()) {
        throw InputError(suite.repo.origin, complaint, "Check `components` and `arch`.");
    }
    if (!lacking.empty()) reporter_.warn(complaint);
    return paths;
}

std::string IndexLoader::load_index(const Suite& suite, const Release& release,
                                    const std::string& path) {
    const std::vector<Form> forms = listed_forms(release, path);
    for (const auto& [name, file] : forms) {
        if (store_.find(Shelf::indexes, entry_name(file))) return entry_name(file);
    }
    const auto download = [&](const std::string& name, const ListedFile& file) {
        Download wanted{.name = suite.describe(name),
                        .sha256 = Digest::parse(file.sha256),
                        .sha512 = file.sha256.empty() ? file.sha512 : "",
                        .size = file.size};
        if (release.by_hash) {
            wanted.locations.push_back(suite.location(
                name.substr(0, name.rfind('/') + 1) + "by-hash/" +
                (file.sha256.empty() ? "SHA512/" + file.sha512 : "SHA256/" + file.sha256)));
        }
        wanted.locations.push_back(suite.location(name));
        return fetcher_.fetch(wanted).path;
    };
    for (const auto& [name, file] : forms) {
        try {
            const fs::path draft = store_.scratch();
            fs::create_directory(draft);
            const File plain = File::create(draft / "Packages");
            if (file.size > 0) {
                ArchiveReader::decompress(download(name, file), suite.describe(name), plain.sink());
            }
            store_.publish(draft, Shelf::indexes, entry_name(file));
            return entry_name(file);
        } catch (const NotFoundError& error) {
            reporter_.detail(error.what());
        }
    }
    throw MismatchError(suite.describe(path) + " is listed, but the server has it in no form");
}

}  // namespace ingot
