#include "registry/signatures.hpp"

#include <algorithm>

#include "base/json.hpp"
#include "lock/syntax.hpp"

namespace ingot {
namespace {

constexpr const char* claim_type = "application/vnd.dev.cosign.simplesigning.v1+json";
constexpr const char* signature_annotation = "dev.cosignproject.cosign/signature";

std::string signed_claim(const Digest& manifest, const std::string& identity) {
    using Table = Value::Table;
    const Table critical = {{"identity", Table{{"docker-reference", identity}}},
                            {"image", Table{{"docker-manifest-digest", oci_digest(manifest)}}},
                            {"type", "cosign container image signature"}};
    return to_json(Table{{"critical", critical}, {"optional", Table()}});
}

std::vector<Descriptor> signatures_under(Registry& registry, const std::string& tag) {
    const std::optional<OciDocument> document = registry.get_manifest(tag);
    if (!document) return {};
    const std::string name = registry.name() + ':' + tag;
    if (document->is_index()) throw WorkError(name + " should hold signatures, but is an index");
    std::vector<Descriptor> layers = document->children(name);
    layers.erase(layers.begin());
    return layers;
}

}  // namespace

void put_signature(Registry& registry, const Digest& manifest, const std::string& identity,
                   const PemKey& key) {
    const std::string tag = "sha256-" + manifest.hex() + ".sig";
    const std::string claim = signed_claim(manifest, identity);
    Descriptor own = Descriptor::of(claim_type, claim);
    std::vector<Descriptor> signatures = signatures_under(registry, tag);
    const auto is_own = [&](const Descriptor& other) {
        const auto signature = other.annotations.find(signature_annotation);
        return other.digest == own.digest && signature != other.annotations.end() &&
               key.accepts(claim, from_base64(signature->second).value_or(""));
    };
    if (std::any_of(signatures.begin(), signatures.end(), is_own)) return;
    own.annotations[signature_annotation] = to_base64(key.sign(claim));
    signatures.push_back(own);

    // To a registry, this is an image whose layers are the claims.
    Value::Array layers;
    Strings diff_ids;
    for (const Descriptor& signature : signatures) {
        layers.push_back(signature.json());
        diff_ids.push_back(oci_digest(signature.digest));
    }
    const Value::Table root = {{"type", "layers"}, {"diff_ids", diff_ids}};
    const std::string config =
        to_json(Value::Table{{"architecture", ""}, {"os", ""}, {"rootfs", root}});
    const Value::Table document = {{"schemaVersion", 2},
                                   {"mediaType", oci_manifest_type},
                                   {"config", Descriptor::of(oci_config_type, config).json()},
                                   {"layers", layers}};
    registry.put_blob(BlobUpload::of_text(claim));
    registry.put_blob(BlobUpload::of_text(config));
    registry.put_manifest({oci_manifest_type, to_json(document)}, tag);
}

}  // namespace ingot
