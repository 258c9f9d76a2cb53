#include "net/retrieval.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <future>
#include <set>

#include "net/http_client.hpp"
#include "net/partial_download.hpp"
#include "util/url.hpp"
#include "util/url_tokens.hpp"

namespace ingot::net {
namespace {

using Outcome = TransferResult::Outcome;

/// By then the retries have taken about two seconds.
constexpr unsigned failures_worth_a_note = 4;

constexpr std::uint64_t smallest_ranged_file = std::uint64_t{256} << 20U;
constexpr std::uint64_t range_size = std::uint64_t{8} << 20U;
constexpr std::size_t ranges_at_once = 4;

/// Downloads one file into the store, with retries and fallbacks.
class Retrieval {
public:
    /// `progress` may be null. It counts each byte once, however often that arrives.
    Retrieval(const FetchContext& context, const Download& download, const Activity* progress,
              std::stop_token stop)
        : context_(context), download_(download), progress_(progress), stop_(std::move(stop)) {}

    /// Tries the download's locations in turn, then its fallbacks. Nothing if it was stopped.
    std::optional<Fetched> run() {
        PartialDownload partial(context_.store, download_, stop_);
        if (std::optional<Fetched> fetched_meanwhile = find_download(context_.store, download_)) {
            report(download_.size.value_or(0));
            return fetched_meanwhile;
        }
        // The most informative error is thrown: a failure, or else a wrong file, or else absence.
        std::exception_ptr fault, mismatch, absence;
        for (const Location& location : download_.locations) {
            if (!context_.transport.can_reach(context_.transport.url_of(location))) continue;
            try {
                return read_from(location, partial);
            } catch (const NotFoundError&) {
                if (!absence) absence = std::current_exception();
            } catch (const MismatchError&) {
                mismatch = std::current_exception();
            } catch (const WorkError&) {
                fault = std::current_exception();
            }
        }
        if (fault) std::rethrow_exception(fault);
        std::set<std::string> unsearched;
        std::optional<Fetched> found = search_fallbacks(partial, unsearched);
        if (found || stop_.stop_requested()) return found;
        if (mismatch) std::rethrow_exception(mismatch);
        if (!absence)
            throw NotFoundError("there is no address from which to fetch " + download_.name);
        try {
            std::rethrow_exception(absence);
        } catch (const RefusedError&) {
            throw;
        } catch (const NotFoundError& error) {
            if (unsearched.empty()) throw;
            throw NotFoundError(
                fmt::format("{} ({} could not be searched)", error.what(),
                            join(Strings(unsearched.begin(), unsearched.end()), " and ")),
                error.remedy());
        }
    }

    /// Reads a file that changes. Nothing if it is still the version `known`.
    std::optional<Fetched> refresh(const Location& location, const Validators& known) {
        location_ = location;
        size_limit_ = location.size_limit;
        PartialDownload partial(context_.store, download_, stop_);
        return read_verified(
            {.url = context_.transport.url_of(location), .known = known, .changes = true}, partial);
    }

    /// The version of the file that was last received.
    [[nodiscard]] const Validators& version() const { return version_; }
    /// Its URL after redirects; empty for a local file.
    [[nodiscard]] const std::string& last_url() const { return last_url_; }

private:
    /// Nothing if it was stopped.
    std::optional<Fetched> read_from(const Location& location, PartialDownload& partial) {
        location_ = location;
        version_ = {};
        is_web_page_ = false;
        try {
            return read_verified(
                {.url = context_.transport.url_of(location), .changes = location.changes}, partial);
        } catch (const MismatchError& error) {
            if (!is_web_page_) throw;
            throw MismatchError(
                fmt::format("{}. It is a web page, as a proxy or a login portal sends",
                            error.what()),
                error.remedy());
        }
    }

    /// Nothing if no fallback has the file. `unsearched` then names the servers that failed.
    std::optional<Fetched> search_fallbacks(PartialDownload& partial,
                                            std::set<std::string>& unsearched) {
        Transport& transport = context_.transport;
        for (const Location& location : download_.fallbacks) {
            const std::string url = transport.url_of(location);
            if (!transport.can_reach(url) || transport.has_given_up_on(url)) {
                unsearched.insert(parse_url(url).host);
                continue;
            }
            try {
                std::optional<Fetched> found = read_from(location, partial);
                if (found) {
                    context_.reporter.note(
                        fmt::format("Recovered {} from {}", download_.name, printable_url(url)));
                }
                return found;
            } catch (const NotFoundError& error) {
                context_.reporter.detail(error.what());
            } catch (const MismatchError& error) {
                context_.reporter.detail(error.what());
            } catch (const Error& error) {
                context_.reporter.warn(error.what());
                transport.give_up_on(url);
                unsearched.insert(parse_url(url).host);
            }
        }
        return std::nullopt;
    }

    /// Nothing if it was stopped or the file is unchanged.
    std::optional<Fetched> read_verified(const Transfer& request, PartialDownload& partial) {
        const std::string source = printable_url(request.url);
        context_.reporter.detail("fetching " + source);
        if (partial.size() > 0) {
            try {
                if (!read_with_retries(request, partial)) return std::nullopt;
                return partial.commit(source);
            } catch (const MismatchError&) {
                // The bytes from an earlier run or location may be the bad ones.
                context_.reporter.detail("starting " + download_.name + " afresh");
            }
        }
        if (!read_with_retries(request, partial)) return std::nullopt;
        return partial.commit(source);
    }

    /// Whether the whole file arrived.
    bool read_with_retries(const Transfer& request, PartialDownload& partial) {
        report(partial.size());
        if (has_hash() && download_.size >= smallest_ranged_file) read_in_ranges(partial);
        for (unsigned failures = 0; !stop_.stop_requested();) {
            if (partial.size() > 0 && download_.size && partial.size() >= *download_.size)
                return true;
            const std::uint64_t before = progress_.furthest();
            const TransferResult result = read_once(request, partial);
            if (result.outcome == Outcome::complete) return true;
            if (result.outcome == Outcome::stopped || result.outcome == Outcome::unchanged) break;
            if (result.outcome == Outcome::bad_range && partial.size() > 0) {
                partial.clear();
                if (failures++ <= context_.settings.retries) continue;
            }
            if (result.outcome != Outcome::transient) throw_failure(request.url, result);
            if (progress_.furthest() > before) {
                failures = 0;
                continue;
            }
            if (++failures > context_.settings.retries) throw_failure(request.url, result);
            context_.reporter.detail(
                fmt::format("retrying {}: {}", download_.name, result.problem));
            if (failures == failures_worth_a_note) {
                context_.reporter.note(fmt::format("Still trying to fetch {} from {}: {}",
                                                   download_.name, parse_url(request.url).host,
                                                   result.problem));
            }
            pause_before_retry(failures, result.retry_after, stop_);
        }
        return false;
    }

    /// Reads several ranges at once, since one connection seldom fills a fast link. It ends at the
    /// first range that doesn't arrive, and leaves the rest to be resumed.
    void read_in_ranges(PartialDownload& partial) {
        const std::uint64_t size = download_.size.value_or(0);
        std::deque<std::future<Fetcher::Part>> running;
        for (std::uint64_t asked = partial.size(); partial.size() < size; running.pop_front()) {
            for (; asked < size && running.size() < ranges_at_once; asked += range_size) {
                running.push_back(std::async(std::launch::async, [this, asked, size] {
                    return read_range(context_.settings, context_.transport, location_, asked,
                                      std::min(range_size, size - asked), stop_);
                }));
            }
            const Fetcher::Part part = running.front().get();
            if (part.file_size != size ||
                part.bytes.size() != std::min(range_size, size - partial.size()))
                return;
            partial.append(part.bytes);
            report(partial.size());
        }
    }

    TransferResult read_once(Transfer transfer, PartialDownload& partial) {
        // Without a hash, resuming is safe only if the server confirms that the file is
        // unchanged.
        if (!has_hash()) {
            transfer.resuming = version_;
            if (version_.etag.empty() && version_.last_modified.empty()) partial.clear();
        }
        bool begun = false;
        transfer.offset = partial.size();
        transfer.stop = stop_;
        transfer.begin = [&](std::uint64_t offset) {
            begun = true;
            if (offset != partial.size()) partial.clear();
        };
        transfer.sink = [&](std::string_view bytes) {
            if (partial.size() == 0) {
                is_web_page_ =
                    glob_match("<@(!doctype html|html)*", to_lower(trim(bytes).substr(0, 16)));
            }
            if (partial.size() + bytes.size() > download_.size.value_or(size_limit_)) {
                partial.clear();
                throw_too_big(transfer.url);
            }
            partial.append(bytes);
            report(partial.size());
        };
        TransferResult result = context_.transport.read(location_, transfer);
        last_url_ = result.last_url;
        if (begun) version_ = result.validators;
        if (result.open_ended && partial.size() < download_.size.value_or(0)) {
            result.outcome = Outcome::transient;
            result.problem = fmt::format("the reply ended after {} bytes", partial.size());
        }
        const bool conditional =
            !transfer.known.etag.empty() || !transfer.known.last_modified.empty();
        if (result.outcome == Outcome::unchanged && !conditional) result.outcome = Outcome::failed;
        return result;
    }

    [[noreturn]] void throw_failure(const std::string& url, const TransferResult& result) const {
        const std::string cause = fmt::format("cannot fetch {} from {}: {}", download_.name,
                                              printable_url(url), result.problem);
        if (result.outcome == Outcome::refused) throw RefusedError(cause, result.remedy);
        if (result.outcome == Outcome::missing) {
            throw NotFoundError(
                cause,
                "Use a mirror that has it (--mirror ID=URL). If a newer version has "
                "replaced it, run `ingot lock --update`.");
        }
        throw WorkError(cause,
                        result.remedy.empty()
                            ? "Check the address, the network and the proxy settings, or use a "
                              "mirror (--mirror ID=URL). Running again resumes the download."
                            : result.remedy);
    }

    [[noreturn]] void throw_too_big(const std::string& url) const {
        const std::string source = printable_url(url);
        if (download_.size) {
            const std::string hash =
                download_.sha256 ? " with SHA-256 " + download_.sha256->hex() : "";
            throw_mismatch(
                download_, source,
                fmt::format("it is larger than the expected {} bytes{}", *download_.size, hash));
        }
        throw WorkError(fmt::format("{} from {} is larger than the limit of {}", download_.name,
                                    source, format_bytes(size_limit_)),
                        "Check that the address names the right file.");
    }

    [[nodiscard]] bool has_hash() const { return download_.sha256 || !download_.sha512.empty(); }
    void report(std::uint64_t size) {
        progress_.reach(std::min(size, download_.size.value_or(size)));
    }

    const FetchContext& context_;
    const Download& download_;
    TransferProgress progress_;
    /// The location that is being read.
    Location location_;
    std::stop_token stop_;
    /// The limit for a file of unknown size.
    std::uint64_t size_limit_ = std::uint64_t{64} << 30U;

    Validators version_;
    std::string last_url_;
    /// Whether the latest reply began as HTML does.
    bool is_web_page_ = false;
};

/// A server's last response for a location.
struct Answer {
    /// Nothing if it had no such file.
    std::optional<Fetched> file;
    /// What `fingerprint_of` gave for it.
    std::string source;
    Validators validators;
};

/// Ties an answer to the URL that was asked, since validators mean nothing to another mirror. An
/// answer that was damaged in the store gets another fingerprint too, and so is asked for again.
std::string fingerprint_of(const Answer& answer, const std::string& url) {
    CacheKey key("answer");
    key.add("asked", without_credentials(url)).add("answered", answer.file ? answer.file->url : "");
    key.add("etag", answer.validators.etag).add("modified", answer.validators.last_modified);
    return key.digest().hex();
}

std::optional<Answer> read_answer(Store& store, const std::string& entry) {
    const std::optional<fs::path> path = store.find(Bucket::indexes, entry);
    if (!path) return std::nullopt;
    const Strings lines = split(read_file(*path), '\n');
    if (lines.size() < 4) return std::nullopt;
    Answer answer{.file = find_download(store, {.sha256 = Digest::parse(lines[0])}),
                  .source = lines[1],
                  .validators = {lines[2], lines[3]}};
    if (lines[0].empty()) return answer;
    if (answer.file && lines.size() > 4) answer.file->url = lines[4];
    return answer.file ? std::optional(answer) : std::nullopt;
}

std::string answer_entry(const Location& location) {
    return "current-" + Digest::of(without_tokens(join_url(location.url, location.path))).hex();
}

void save_answer(Store& store, const std::string& entry, const Answer& answer) {
    store.put(
        Bucket::indexes, entry,
        join({answer.file ? answer.file->sha256.hex() : "", answer.source, answer.validators.etag,
              answer.validators.last_modified, answer.file ? answer.file->url : ""},
             "\n"));
}

}  // namespace

std::optional<Fetched> download_file(const FetchContext& context, const Download& download,
                                     const Activity* progress, const std::stop_token& stop) {
    return Retrieval(context, download, progress, stop).run();
}

Fetcher::Part read_range(const Settings& settings, Transport& transport, const Location& location,
                         std::uint64_t offset, std::uint64_t length, const std::stop_token& stop) {
    const std::string url = transport.url_of(location);
    if (local_path(url) || !transport.can_reach(url)) return {};
    for (unsigned failures = 1;; ++failures) {
        std::string bytes;
        const Sink sink =
            SizeLimit("a range of " + printable_url(url), length,
                      "Check that the URL is right, or use a mirror (--mirror ID=URL).")
                .before([&](std::string_view piece) { bytes += piece; });
        Transfer transfer{.url = url,
                          .offset = offset,
                          .length = length,
                          .begin = [](std::uint64_t /*offset*/) {},
                          .sink = sink};
        transfer.stop = stop;
        const TransferResult result = transport.read(location, transfer);
        if (result.outcome != Outcome::transient || failures > settings.retries)
            return {bytes, result.file_size};
        pause_before_retry(failures, result.retry_after, stop);
    }
}

void remember_current(Store& store, const Location& location, const Digest& sha256) {
    save_answer(store, answer_entry(location), {.file = Fetched{.sha256 = sha256}});
}

Fetched fetch_current_file(const FetchContext& context, const Location& location) {
    const std::string canonical_url = without_tokens(join_url(location.url, location.path));
    const std::string entry = answer_entry(location);
    const std::optional<Answer> last = read_answer(context.store, entry);
    const std::string url = context.transport.url_of(location);
    if (!context.transport.can_reach(url)) {
        const std::optional<Fetched> file = last ? last->file : std::nullopt;
        if (file) return *file;
        if (last)
            throw NotFoundError(printable_url(canonical_url) +
                                " did not exist when ingot was last online");
        throw WorkError(
            fmt::format("offline, and the store lacks {}", printable_url(canonical_url)),
            "Run once without --offline, or name a local folder with --mirror ID=FOLDER.");
    }

    Answer answer;
    const Answer previous = last && last->source == fingerprint_of(*last, url) ? *last : Answer{};
    const Download download{
        .name = fs::path(location.path.empty() ? printable_url(url) : location.path).filename()};
    Retrieval retrieval(context, download, nullptr, {});
    try {
        answer.file = retrieval.refresh(location, previous.validators);
    } catch (const NotFoundError&) {
        save_answer(context.store, entry, answer);
        throw;
    }
    // Only an answer with a file has validators, and so can be unchanged.
    if (!answer.file) return previous.file.value_or(Fetched());
    answer.file->url = without_tokens(retrieval.last_url().empty() ? url : retrieval.last_url());
    Fetched fetched = *answer.file;
    answer.validators = retrieval.version();
    answer.source = fingerprint_of(answer, url);
    save_answer(context.store, entry, answer);
    return fetched;
}

}  // namespace ingot::net
