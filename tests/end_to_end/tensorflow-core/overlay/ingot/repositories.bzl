"""The repositories that TensorFlow's core needs, from places other than GitHub."""

load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")

def _written_repository_impl(context):
    context.file("BUILD")
    for path, text in context.attr.files.items():
        context.file(path, text)

_written_repository = repository_rule(
    implementation = _written_repository_impl,
    attrs = {"files": attr.string_dict()},
)

def _debian_source(name, package, version, folder, sha256):
    http_archive(
        name = name,
        sha256 = sha256,
        strip_prefix = folder,
        url = "@POOL@/main/b/{0}/{0}_{1}.orig.tar.xz".format(package, version),
    )

def _linked_library(name, target, linkopts):
    rule = 'cc_library(name = "%s", linkopts = %s, visibility = ["//visibility:public"])'
    _written_repository(name = name, files = {"BUILD": rule % (target, linkopts)})

def debian_repositories():
    """Bazel's rules are real downloads, which `fetch` has to keep for the offline build."""
    _debian_source("bazel_skylib", "bazel-skylib", "1.0.3", "bazel-skylib-1.0.3", "b22f0f38d9a1ac565fce8a43df3d284f6b8e5e8775bda54b5cb687bed46b6ea4")
    _debian_source("rules_cc", "bazel-rules-cc", "0.0.4", "rules_cc-0.0.4", "b147e1d69afb30b36616a9c7cf6c661b48e01d79581f36927eb39e04ffc572ff")
    _debian_source("rules_java", "bazel-rules-java", "4.0.0", "", "dcb49111bead562cc76418ccb598ecbb367d6b9d35be8808aa7fa354e9751fb5")
    _debian_source("rules_proto", "bazel-rules-proto", "4.0.0-3.20.0", "rules_proto-4.0.0", "969c542f48cbd468ee291015105a6ddca121d43345221bef223e638278ddcb7f")
    _linked_library("farmhash_archive", "farmhash", ["-lfarmhash"])
    _linked_library("highwayhash", "sip_hash", ["-lhighwayhash"])
    _written_repository(name = "python", files = {"defs.bzl": 'interpreter = "/usr/bin/python3"'})

def wheel_repositories():
    """Headers at the very commits that this release pins, as its wheel ships them."""
    native.new_local_repository(
        name = "eigen_archive",
        build_file = "//third_party/eigen3:eigen_archive.BUILD",
        path = "/opt/eigen",
    )
    native.new_local_repository(
        name = "ml_dtypes",
        build_file = "//third_party/py/ml_dtypes:ml_dtypes.BUILD",
        path = "/opt/ml_dtypes",
    )

def _empty_macros(repository, path, names):
    text = "".join(["def %s(*args, **kwargs):\n    pass\n" % name for name in names])
    folder = path.rpartition("/")[0]
    _written_repository(name = repository, files = {path: text, (folder or ".") + "/BUILD": ""})

def unused_repositories():
    """TensorFlow's files load these, but its core uses nothing in them."""
    _linked_library("fft2d", "fft2d", [])
    _empty_macros("io_bazel_rules_closure", "closure/defs.bzl", ["closure_proto_library", "filegroup_external"])
    _empty_macros("llvm-project", "mlir/tblgen.bzl", ["gentbl_cc_library", "td_library"])
    _empty_macros("llvm-raw", "utils/bazel/configure.bzl", ["llvm_configure", "llvm_disable_optional_support_deps"])
    _empty_macros("pybind11_bazel", "build_defs.bzl", ["pybind_extension"])
    _empty_macros("rules_jvm_external", "defs.bzl", ["maven_install"])
    _empty_macros("tf_runtime", "dependencies.bzl", ["tfrt_dependencies"])
