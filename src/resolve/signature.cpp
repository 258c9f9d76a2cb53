#include "resolve/signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/process.hpp"

namespace ingot {
namespace {

/// What gpgv reported (GnuPG's doc/DETAILS). Its exit code cannot be used: one unknown signer
/// among several makes it fail.
struct Verdict {
    Strings signers;
    /// Each keyword's first arguments, which for most are key ids.
    std::map<std::string, Strings> reports;
};

Verdict read_status(std::string_view status) {
    Verdict verdict;
    bool good = false;
    for (const std::string& line : split_lines(status)) {
        const Strings words = split_words(line);
        if (words.size() < 2 || words[0] != "[GNUPG:]") continue;
        verdict.reports[words[1]].push_back(words.size() > 2 ? words[2] : "");
        // An expired or revoked key gets a VALIDSIG too, but no GOODSIG before it.
        if (words[1] == "VALIDSIG" && good) verdict.signers.push_back(words.back());
        if (words[1].ends_with("SIG")) good = words[1] == "GOODSIG";
    }
    Strings& signers = verdict.signers;
    std::sort(signers.begin(), signers.end());
    signers.erase(std::unique(signers.begin(), signers.end()), signers.end());
    return verdict;
}

void require_good(Verdict& verdict, const ProcessResult& gpgv, const std::string& subject) {
    auto& reports = verdict.reports;
    const auto refuse_if = [&](const char* keyword, std::string_view cause, const char* remedy) {
        if (!reports.contains(keyword)) return;
        throw WorkError(fmt::format("{} {} (key {})", subject, cause, join(reports[keyword], ", ")),
                        remedy);
    };
    refuse_if("BADSIG", "has a bad signature: it was changed after signing",
              "Try another mirror, or tell the repository's owner.");
    if (reports["PLAINTEXT"].size() > 1) {
        throw WorkError(subject + " holds text that its signature does not cover");
    }
    if (!verdict.signers.empty()) return;
    const char* renew = "Point `key` at the repository's current key.";
    refuse_if("REVKEYSIG", "is signed by a revoked key", renew);
    refuse_if("EXPKEYSIG", "is signed by an expired key", renew);
    refuse_if("EXPSIG", "has an expired signature", "Tell the repository's owner.");
    refuse_if("NO_PUBKEY", "is signed by a key that is not the repository's",
              "Check the repository's URL and `key`.");
    throw WorkError(
        fmt::format("{} is not signed in a way that gpgv accepts:\n{}", subject, trim(gpgv.errors)),
        "Check the repository's URL; a proxy may have answered in its place.");
}

}  // namespace

SignedText verify_signature(const fs::path& file, const std::optional<fs::path>& detached,
                            const Keyring& keyring, const std::string& subject, Store& store) {
    const fs::path home = fs::absolute(store.scratch());
    write_file(home / "keys.gpg", keyring.bytes);
    Strings command = {"gpgv", "--homedir", home, "--keyring", home / "keys.gpg", "--status-fd=1"};
    if (detached) {
        command.insert(command.end(), {"--", *detached, file});
    } else {
        command.insert(command.end(), {"--output", home / "text", "--", file});
    }
    const ProcessResult gpgv = run_process(command, {.environment = {{"LC_ALL", "C"}}});
    Verdict verdict = read_status(gpgv.output);
    require_good(verdict, gpgv, subject);
    return {read_file(detached ? file : home / "text"), verdict.signers};
}

}  // namespace ingot
