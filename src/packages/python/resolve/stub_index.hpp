#pragma once

#include <mutex>
#include <thread>

#include "packages/python/resolve/candidates.hpp"

namespace httplib {
class Server;
}

namespace ingot::packages {

/// One version of a project that the resolver was offered.
struct Offer {
    Candidate candidate;
    /// Whether the resolver has asked for what follows.
    bool is_read = false;
    /// It has to be built from source, and has not been asked what it requires.
    bool is_guessed = false;
    CoreMetadata metadata;
    std::vector<Need> needs;

    /// The name of the wheel that the resolver sees in its place.
    [[nodiscard]] std::string stub_name() const;
};

/// The only index that a resolver sees, on the host's loopback and under a path that other users of
/// the machine cannot guess. Each version is a wheel with nothing but its metadata. ingot has
/// already applied tags, markers, hashes and overrides, so uv and pip only choose versions.
class StubIndex {
public:
    /// Thrown when holding every locked version has the resolver dig through another project's
    /// releases.
    class Strained : public WorkError {
    public:
        using WorkError::WorkError;
    };

    /// How many requests a resolver may make at once.
    static constexpr unsigned connections = 16;

    StubIndex(const PythonProblem& problem, Candidates& candidates, ReleaseFiles& files,
              bool locked_only);
    ~StubIndex();

    [[nodiscard]] std::uint16_t port() const { return port_; }
    [[nodiscard]] const std::string& path() const { return path_; }
    /// A requirement as the resolver is to see it.
    [[nodiscard]] std::string shown(PythonDependency dependency) const;
    /// Stops serving. Throws what went wrong while answering, after which the resolver was refused.
    void finish();

    /// By project, newest first. It may be read after `finish`.
    std::map<std::string, std::vector<Offer>> offers;

private:
    std::optional<std::string> answer(const std::string& project, const std::string& file);
    std::vector<Offer>& offers_of(const std::string& project);
    void read(Offer& offer);
    [[nodiscard]] std::string metadata_text(const Offer& offer) const;
    void stop();

    const PythonProblem& problem_;
    Candidates& candidates_;
    ReleaseFiles& files_;
    bool locked_only_;
    /// The projects in archives, checkouts and folders whose version is not known yet.
    std::set<std::string> without_version_;
    std::string path_;
    std::uint16_t port_ = 0;
    /// Guards `offers`, what `read` writes to an offer, and the members below.
    std::mutex mutex_;
    std::exception_ptr failure_;
    std::map<std::string, std::size_t> tries_;
    std::unique_ptr<httplib::Server> server_;
    std::jthread listener_;
};

}  // namespace ingot::packages
