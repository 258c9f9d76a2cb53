#include <fmt/core.h>

#include "end_to_end/children.hpp"
#include "support/api_server.hpp"
#include "support/program.hpp"

namespace ingot::test {
namespace {

using Inputs = ChildTest;

TEST_F(Inputs, AStageAndASourceTakeSomeonesImage) {
    parent(
        "files.'/etc/os-release'.text = \"ID=debian\\nVERSION_CODENAME=bookworm\"\nenv.FROM = "
        "'base'\n"
        "files.'/opt/tool' = { text = 'tool', mode = '0755' }");
    ingot({"build", "parent.toml", "--output", "vendor"});
    bench.manifest(
        "sources.vendor.oci = './vendor/oci'\nfiles.'/a'.from = "
        "'source:vendor/opt/tool'\nfiles.'/b'.from = 'stage:s/b'\n"
        "files.'/c'.from = 'stage:t/b'\n"
        "stages.s = { base = 'oci:./vendor/oci', env.MINE = '$FROM', run = 'echo $(cat /opt/tool) "
        "$MINE >/out/b' }\n"
        "stages.t = { base = 'parent.toml', run = 'echo $FROM >/out/b' }");
    EXPECT_EQ(shell("test -x /a; cat /a /b /c"), "tooltool base\nbase\n");
    ingot({"bundle", "--output", "all.tar"});
    fs::remove_all(bench.path("vendor"));
    fs::remove_all(bench.store());
    ingot({"cache", "add", "all.tar"});
    ingot({"build", "--locked", "--offline"});
}

TEST_F(Inputs, TheParentOfAStageIsCheckedForSecretsAndKeptByGc) {
    write_file(bench.path("app/a"), "a");
    parent(
        "files.'/app/'.from = 'app/'\nfiles.'/made'.from = 'stage:own/made'\n"
        "stages.own = { apt.packages = ['tool'], run = 'echo made >/out/made' }");
    bench.publish({{.name = "tool"}});
    bench.manifest(
        "files.'/copy'.from = 'stage:s/made'\n"
        "stages.s = { base = 'parent.toml', run = 'cp /made /out' }");
    ingot({"build"});
    ingot({"cache", "gc", "--max-size", "0", "--keep", "ingot.toml"});
    ingot({"build", "parent.toml", "--offline", "--locked"});

    write_file(bench.path("app/settings.toml"), "");
    const ProcessResult result =
        bench.ingot({"build"}, {{"INGOT_SETTINGS", bench.path("app/settings.toml")}});
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.errors, HasSubstr("app/settings.toml"));
}

TEST_F(Inputs, AChildKeepsItsParentsDkmsSwitch) {
    parent("files.'/etc/dkms/no-autoinstall'.text = 'mine'");
    write_file(bench.path("made.deb"), Deb{.name = "made"}.bytes());
    child("parent.toml",
          "apt.packages = ['made @ stage:s/made.deb']\n"
          "stages.s = { inputs.deb = 'made.deb', run = 'cp deb /out/made.deb' }");
    EXPECT_THAT(shell("cat /etc/dkms/no-autoinstall"), HasSubstr("mine"));
}

/// The replies have the form of huggingface.co's.
TEST_F(Inputs, OnlyTheChangedFileOfAModelIsNew) {
    std::map<std::string, std::string> files = {{"config.json", "{}"},
                                                {"a.safetensors", std::string(25 << 20, 'a')},
                                                {"b.safetensors", std::string(26 << 20, 'b')},
                                                {"unwanted.bin", "x"}};
    const ApiServer hub([&](const ApiRequest& request) -> ApiReply {
        if (request.header("authorization") != "Bearer hf_token") return {401};
        Value::Array siblings, tree;
        for (const auto& [path, bytes] : files) {
            if (glob_match("/org/model/resolve/c0ffee?/" + path, request.target))
                return {200, bytes};
            siblings.emplace_back(Value::Table{{"rfilename", path}});
            if (bytes.size() > 9)
                tree.emplace_back(Value::Table{
                    {"path", path},
                    {"lfs",
                     Value::Table{{"oid", Digest::of(bytes).hex()}, {"size", bytes.size()}}}});
        }
        if (request.target.starts_with("/api/models/org/model/tree/")) return {200, to_json(tree)};
        if (request.target != "/api/models/org/model/revision/main") return {404};
        return {200,
                to_json(Value::Table{{"sha", "c0ffee" + files.at("a.safetensors").substr(0, 1)},
                                     {"siblings", siblings}})};
    });
    write_file(bench.root() / "token", "hf_token");
    write_file(bench.root() / "own.toml",
               fmt::format("secrets.hf.file = '{}'", (bench.root() / "token").native()));
    const Variables settings = {{"INGOT_SETTINGS", bench.root() / "own.toml"}};
    bench.manifest(
        fmt::format("sources.model = {{ huggingface = '{}/org/model', files = ['*.json', "
                    "'*.safetensors'], secret = 'hf' }}\n"
                    "files.'/model/'.from = 'source:model'",
                    hub.url()));
    ingot({"lock"}, settings);
    EXPECT_EQ(hub.requests().size(), 3);
    ingot({"build"}, settings);
    EXPECT_EQ(ingot({"run", "--", "ls", "/model"}, settings),
              "a.safetensors\nb.safetensors\nconfig.json\n");
    EXPECT_THAT(read_file(output("sbom.spdx.json")),
                HasSubstr("pkg:huggingface/org/model@c0ffeea"));
    const Strings before = layers_of("oci:output/ingot/oci:latest");
    files["a.safetensors"][0] = 'c';
    ingot({"lock", "--update", "model"}, settings);
    ingot({"build"}, settings);
    Strings changed = layers_of("oci:output/ingot/oci:latest");
    std::erase_if(changed, [&](const std::string& layer) { return contains(before, layer); });
    ASSERT_EQ(changed.size(), 2);
    EXPECT_EQ(succeeded(bench.run({"tar", "tf", output("oci/blobs/sha256") / changed[0].substr(7),
                                   "--wildcards", "*.*"})),
              "model/a.safetensors\n");
}

TEST_F(Inputs, AnLfsFileIsFetchedAndItsPointerNeverShips) {
    const std::string hash = Digest::of("weights").hex();
    write_file(
        bench.path("app/net.onnx"),
        fmt::format("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 7\n", hash));
    bench.manifest("files.'/app/'.from = 'app/'");
    EXPECT_THAT(refusal(2),
                AllOf(HasSubstr("net.onnx is a Git LFS pointer"), HasSubstr("git lfs pull")));
    succeeded(bench.run({"sh", "-ec",
                         "cd app; git init -qb main; git add .; git -c user.name=a -c "
                         "user.email=a@b commit -qm a; git update-server-info"}));
    const ApiServer forge([&](const ApiRequest& request) -> ApiReply {
        if (request.target == "/object")
            return {request.header("authorization") == "RemoteAuth once" ? 200 : 401, "weights"};
        if (request.target == "/app.git/info/lfs/objects/batch" && request.method == "POST") {
            return {
                200,
                fmt::format(
                    R"({{"objects": [{{"oid": "{}", "size": 7, "actions": {{"download": {{"href": "http://{}/object", "header": {{"Authorization": "RemoteAuth once"}}}}}}}}]}})",
                    hash, request.header("host"))};
        }
        const fs::path file =
            bench.path("app/.git") / split(replace_all(request.target, "/app.git/", ""), '?')[0];
        return fs::is_regular_file(file) ? ApiReply{200, read_file(file)} : ApiReply{404};
    });
    const auto from = [&](const std::string& url) {
        bench.manifest(fmt::format(
            "sources.app = {{ git = '{}', rev = 'main' }}\nfiles.'/app/'.from = 'source:app'",
            url));
    };
    from("./app");
    EXPECT_THAT(refusal(3), HasSubstr("the Git LFS file net.onnx"));
    from(forge.url() + "/app.git");
    EXPECT_EQ(shell("cat /app/net.onnx"), "weights");
}

TEST_F(Inputs, VariablesANameAndAHealthCheckReachTheImage) {
    bench.manifest(
        "vars.tag = 'dev'\n[oci]\nname = 'team/app:{{tag}}'\nlabels.v = '{{tag}}'\nhealthcheck = { "
        "cmd = ['true'], interval = '30s', retries = 2 }");
    ingot({"build", "--var", "tag=1.2", "--format", "docker"});
    EXPECT_THAT(succeeded(bench.run({"tar", "xOf", output("image.tar"), "manifest.json"})),
                HasSubstr(R"("RepoTags":["team/app:1.2"])"));
    EXPECT_THAT(
        succeeded(bench.run(
            {"skopeo", "inspect", "--config", "--raw", "docker-archive:output/ingot/image.tar"})),
        HasSubstr(R"("Healthcheck":{"Interval":30000000000,"Retries":2,"Test":["CMD","true"]})"));
    EXPECT_THAT(refusal(2, {"build", "--var", "tga=1"}), HasSubstr("`tag`"));
}

TEST_F(Inputs, RunTakesVariablesAFolderAndATerminal) {
    bench.manifest();
    EXPECT_EQ(
        ingot({"run", "-e", "A=1 2", "-e", "B", "-w", "/new", "--", "sh", "-c", "echo $A $B $PWD"},
              {{"B", "mine"}}),
        "1 2 mine /new\n");
    const std::string command =
        shell_quoted(bench.program()) +
        " run -q -- bash -ic 'test /dev/stdin -ef /dev/pts/0 && echo flags $-; exit 7'";
    const ProcessResult result = bench.run({"script", "-qec", command, "/dev/null"});
    EXPECT_EQ(result.status, 7);
    // "m" stands for job control.
    EXPECT_THAT(result.output, testing::ContainsRegex("flags h[a-z]*m"));
}

TEST_F(Inputs, NewFoldersInAHomeAreItsUsers) {
    bench.manifest(
        "users.app.uid = 1000\nfiles.'/home/app/.cache/a/b' = { text = '', owner = 'app' }\n"
        "files.'/srv/new/c' = { text = '', owner = 'app' }");
    ingot({"run", "-u", "app", "--", "sh", "-ec", "test -O /home/app/.cache; ! test -O /srv/new"});
}

TEST_F(Inputs, AddAndRemoveKeepTheRestOfTheManifest) {
    bench.publish({marked("one"), marked("two")});
    bench.manifest("apt.packages = [\n  'one', # why\n]\n");
    const std::string before = read_file(bench.path("ingot.toml"));
    EXPECT_THAT(ingot({"add", "two"}), HasSubstr("Wrote ingot.lock"));
    EXPECT_THAT(read_file(bench.path("ingot.toml")), HasSubstr("'one', # why\n  \"two\",\n"));
    EXPECT_THAT(ingot({"remove", "two"}), HasSubstr("- two"));
    refusal(2, {"add", "absent"});
    EXPECT_THAT(refusal(2, {"remove", "python:one"}), HasSubstr("does not list one"));
    EXPECT_EQ(read_file(bench.path("ingot.toml")), before);
}

TEST_F(Inputs, InitUsesTheFilesOfItsFolder) {
    const auto written = [&](const std::string& file, const std::string& text) {
        write_file(bench.path("My App") / file, text);
        ingot({"init", "--force", "My App"});
        ingot({"show", "My App/ingot.toml"});
        return read_file(bench.path("My App/ingot.toml"));
    };
    EXPECT_THAT(written("pyproject.toml", "[tool.ruff]"),
                AllOf(HasSubstr("name = \"my-app\""), Not(HasSubstr("[python]"))));
    EXPECT_THAT(written("requirements.txt", "numpy"),
                HasSubstr("requirements = [\"requirements.txt\"]"));
    EXPECT_THAT(written("pyproject.toml", "project = { name = 'app', version = '1' }"),
                HasSubstr("[\"pyproject.toml\"]"));
    EXPECT_THAT(written("environment.yml", "dependencies: [numpy]"),
                HasSubstr("environment = \"environment.yml\""));
}

}  // namespace

}  // namespace ingot::test
