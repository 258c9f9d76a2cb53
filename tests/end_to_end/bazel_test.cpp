#include <fmt/core.h>

#include <csignal>
#include <future>

#include "end_to_end/debian_test.hpp"
#include "support/server.hpp"
#include "util/url.hpp"

namespace ingot::test {
namespace {

using testing::ContainsRegex;
using testing::Not;

/// A run of the program that goes on until it is killed.
class Background {
public:
    Background(const Strings& arguments, const fs::path& folder) {
        Strings words = {"sh", "-c", R"(echo $$ >"$0"; exec "$@")", pid_file(), ingot_program()};
        words.insert(words.end(), arguments.begin(), arguments.end());
        result_ = std::async(std::launch::async,
                             [words, folder] { return run_process(words, {.directory = folder}); });
    }
    Background(const Background&) = delete;
    Background& operator=(const Background&) = delete;
    ~Background() {
        if (result_.valid() && runs_on()) kill(std::stoi(read_file(pid_file())), SIGKILL);
    }

    /// Throws if the program ends first.
    void wait_until(const std::function<bool()>& condition) {
        while (!condition()) {
            if (!runs_on()) throw std::runtime_error("it ended early:\n" + result_.get().errors);
        }
    }

private:
    [[nodiscard]] bool runs_on() const {
        return result_.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout;
    }
    [[nodiscard]] fs::path pid_file() const { return folder_.path() / "pid"; }

    TemporaryDirectory folder_;
    std::future<ProcessResult> result_;
};

/// Builds manifests/bazel-cuda-wheel, whose stage has three actions: nvcc, the linker, the wheel.
class Bazel : public testing::Test {
protected:
    Bazel() {
        fs::copy(source_directory() / "manifests/bazel-cuda-wheel", path("project"),
                 fs::copy_options::recursive);
    }

    [[nodiscard]] fs::path path(const std::string& name) const { return folder_.path() / name; }

    /// A store that has the shared one's installed packages, and no stage's result or cache.
    [[nodiscard]] fs::path new_store(const std::string& name) const {
        for (const Bucket bucket :
             {Bucket::downloads, Bucket::unpacked, Bucket::packs, Bucket::steps}) {
            const fs::path from = bucket_directory(shared_, bucket);
            if (!fs::exists(from)) continue;
            const fs::path to = bucket_directory(path(name), bucket).parent_path();
            fs::create_directories(to);
            output_of({"cp", "--archive", "--link", from, to});
        }
        return path(name);
    }

    /// All that the program prints.
    std::string ingot(const fs::path& store, Strings arguments,
                      const std::string& settings = {}) const {
        ProcessOptions options{.directory = path("project")};
        if (!settings.empty()) {
            write_file(path("settings.toml"), settings);
            options.environment["INGOT_SETTINGS"] = path("settings.toml");
        }
        arguments.insert(arguments.begin(), {ingot_program(), "-v", "--store", store});
        const ProcessResult result = run_process(arguments, options);
        if (result.status != 0) throw std::runtime_error(result.output + result.errors);
        std::cout << result.errors << result.output << std::flush;
        return result.errors + result.output;
    }

    /// Whether Bazel's disk cache holds the result of an action.
    static bool has_cached_action(const fs::path& store) {
        const char* script = R"(ls "$0"/*/caches/saxpy-*/files/ac/*/*)";
        return run_process({"sh", "-c", script, store}).status == 0;
    }

    /// Serves WebDAV from an image of its own, so that the host needs no nginx. Returns the URL.
    std::string start_nginx() {
        std::string url = Server(path("nginx")).url();
        write_file(path("nginx/ingot.toml"), "base = 'debian:12'\napt.packages = ['nginx']\n");
        write_file(path("nginx/nginx.conf"), fmt::format(R"(
            daemon off; user root; pid /srv/pid; events {{}}
            http {{ server {{
                listen 127.0.0.1:{}; root /srv/cache; access_log /srv/access.log;
                dav_methods PUT; create_full_put_path on; client_max_body_size 0;
            }} }})",
                                                         parse_url(url).port));
        nginx_.emplace(Strings{"--store", shared_, "run", "--network", "--bind", path("nginx:/srv"),
                               "--", "nginx", "-c", "/srv/nginx.conf"},
                       path("nginx"));
        nginx_->wait_until([&] { return fs::exists(path("nginx/pid")); });
        return url;
    }

    [[nodiscard]] std::string checksums(const std::string& output) const {
        return read_file(path("project") / output / "SHA256SUMS");
    }

    const std::string kept_ = environment_variable("INGOT_TEST_STORE");
    /// Hard links need one file system.
    TemporaryDirectory folder_{kept_.empty() ? fs::temp_directory_path()
                                             : fs::absolute(kept_).parent_path()};
    const fs::path shared_ = kept_.empty() ? path("store") : fs::absolute(kept_);
    std::optional<Background> nginx_;
};

TEST_F(Bazel, DISABLED_ACudaWheelIsReproducibleResumesAndComesFromARemoteCache) {
    ingot(shared_, {"lock"});
    ingot(shared_, {"run", "--stage", "saxpy", "--", "nvcc", "--version"});

    const fs::path first = new_store("first");
    Background({"--store", first, "build"}, path("project")).wait_until([&] {
        return has_cached_action(first);
    });
    EXPECT_THAT(ingot(first, {"build", "--locked", "--output", "resumed"}),
                ContainsRegex("processes: [12] (disk|remote) cache hit"));
    EXPECT_THAT(ingot(first, {"run", "--", "python3", "-c",
                              "import saxpy; print('CUDA', saxpy.runtime_version())"}),
                HasSubstr("CUDA 11080"));
    const char* kernels = "grep -aoh sm_80 /usr/local/lib/python3*/*/libsaxpy.so";
    EXPECT_THAT(ingot(first, {"run", "--", "sh", "-c", kernels}), HasSubstr("sm_80"));

    const std::string remote = fmt::format("bazel.remote-cache = '{}'", start_nginx());
    EXPECT_THAT(
        ingot(new_store("second"), {"build", "--locked", "-j1", "--output", "afresh"}, remote),
        AllOf(HasSubstr("4 processes"), Not(HasSubstr("cache hit"))));
    EXPECT_EQ(checksums("afresh"), checksums("resumed"));

    EXPECT_THAT(ingot(new_store("third"), {"build", "--locked", "--output", "remote"}, remote),
                HasSubstr("3 remote cache hit"));
    EXPECT_THAT(read_file(path("nginx/access.log")), ContainsRegex("GET /ac/\\w+ HTTP/1.1\" 200"));
    EXPECT_EQ(checksums("remote"), checksums("resumed"));
}

}  // namespace
}  // namespace ingot::test
