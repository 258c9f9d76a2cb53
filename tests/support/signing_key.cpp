#include "support/signing_key.hpp"

#include "support/program.hpp"

namespace ingot::test {
namespace {

/// gpg in a home of its own, on a fixed day.
class Gpg {
public:
    explicit Gpg(const std::string& day) : time_(day + "T000000!") {
        // Spares the agent from timing its passphrase hash.
        write_file(home_.path() / "gpg-agent.conf", "s2k-count 65536\ndisable-scdaemon\n");
    }
    ~Gpg() { run_process({"gpgconf", "--homedir", home_.path(), "--kill", "gpg-agent"}); }

    std::string operator()(const Strings& arguments, const std::string& input = {}) const {
        Strings command = {"gpg",
                           "--homedir",
                           home_.path(),
                           "--batch",
                           "--pinentry-mode",
                           "loopback",
                           "--passphrase",
                           "",
                           "--trust-model=always",
                           "--faked-system-time=" + time_};
        command.insert(command.end(), arguments.begin(), arguments.end());
        return output_of(command, {.input = input});
    }

private:
    TemporaryDirectory home_;
    std::string time_;
};

SigningKey exported(const Gpg& gpg, const std::string& fingerprint) {
    return {.fingerprint = fingerprint,
            .binary = gpg({"--export"}),
            .armoured = gpg({"--export", "--armor"}),
            .secret = gpg({"--export-secret-keys"})};
}

SigningKey created(const Gpg& gpg, Strings arguments) {
    arguments.insert(arguments.begin(), "--status-fd=1");
    const std::string status = gpg(arguments);
    return exported(gpg, split_words(status.substr(status.find("KEY_CREATED"))).at(2));
}

SigningKey edited(const SigningKey& key, const Strings& arguments, const std::string& input = {}) {
    const Gpg gpg("20200102");
    gpg({"--import"}, key.secret);
    gpg(arguments, input);
    return exported(gpg, key.fingerprint);
}

std::string sign(Strings arguments, const std::string& text, const std::vector<SigningKey>& signers,
                 const std::string& day = "20200102") {
    const Gpg gpg(day);
    std::string secrets;
    for (const SigningKey& key : signers) {
        secrets += key.secret;
        arguments.push_back("--local-user=" + key.fingerprint);
    }
    gpg({"--import"}, secrets);
    return gpg(arguments, text);
}

}  // namespace

SigningKey SigningKey::generate(const std::string& name, const std::string& lifetime) {
    return created(Gpg("20200101"), {"--quick-generate-key", name, "ed25519", "sign", lifetime});
}

SigningKey SigningKey::generate_old() {
    return created(Gpg("20140101"), {"--cert-digest-algo=SHA1", "--quick-generate-key", "Old",
                                     "rsa2048", "sign", "never"});
}

SigningKey SigningKey::renewed(const std::string& lifetime) const {
    return edited(*this, {"--quick-set-expire", fingerprint, lifetime});
}

SigningKey SigningKey::with_signing_subkey() const {
    return edited(*this, {"--quick-add-key", fingerprint, "ed25519", "sign", "never"});
}

SigningKey SigningKey::revoked() const {
    return edited(*this, {"--command-fd=0", "--edit-key", fingerprint},
                  "revkey\ny\n0\n\ny\nsave\n");
}

std::string sign_inline_with(const std::string& text, const SigningKey& key,
                             const std::string& hash, const std::string& day) {
    return sign({"--clearsign", "--allow-weak-digest-algos", "--digest-algo=" + hash}, text, {key},
                day);
}

std::string sign_inline(const std::string& text, const std::vector<SigningKey>& signers) {
    return sign({"--clearsign"}, text, signers);
}

std::string sign_detached(const std::string& text, const std::vector<SigningKey>& signers) {
    return sign({"--detach-sign", "--armor"}, text, signers);
}

}  // namespace ingot::test
