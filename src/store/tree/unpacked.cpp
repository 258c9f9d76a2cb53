#include "store/tree/unpacked.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "util/compress.hpp"
#include "util/error.hpp"

namespace ingot::inline store {
namespace {

using Type = ArchiveEntry::Type;

constexpr std::string_view index_name = "index";
constexpr std::string_view layer_index_name = "entries";

std::string encode_index(const Unpacked& unpacked) {
    Encoder out;
    out.number(unpacked.members.size());
    for (const auto& [entry, content] : unpacked.members) {
        out.text(entry.path).number(static_cast<std::uint64_t>(entry.type)).number(entry.mode);
        out.number(entry.uid).number(entry.gid).text(entry.user).text(entry.group);
        out.number(entry.mtime).text(entry.target);
        if (entry.type == Type::file) encode(out, content);
    }
    out.number(unpacked.control.size());
    for (const ControlFile& file : unpacked.control) {
        out.text(file.name).number(file.mode).number(file.mtime).text(file.bytes);
    }
    return out.sealed();
}

Unpacked decode_index(std::string_view bytes) {
    using Id = std::uint32_t;
    Decoder in(bytes);
    Unpacked unpacked;
    unpacked.members.resize(in.number());
    for (auto& [entry, content] : unpacked.members) {
        entry = {in.text(),       in.number<Type>(),         in.number<Id>(),
                 in.number<Id>(), in.number<Id>(),           in.text(),
                 in.text(),       in.number<std::int64_t>(), in.text()};
        if (entry.type == Type::file) content = decode_content(in);
    }
    unpacked.control.resize(in.number());
    for (ControlFile& file : unpacked.control) {
        file = {in.text(), in.number<Id>(), in.number<std::int64_t>(), in.text()};
    }
    return unpacked;
}

std::vector<LayerEntry> decode_layer_index(std::string_view bytes) {
    Decoder in(bytes);
    std::vector<LayerEntry> entries(in.number());
    for (LayerEntry& entry : entries) {
        entry.path = in.text();
        entry.type = in.number<Type>();
        entry.node = decode_node(in);
    }
    return entries;
}

/// Hashes every payload that the index in the folder `entry` lists.
bool payloads_match_index(const fs::path& entry) {
    const auto matches = [&](const Content& content) {
        if (content.bucket != Bucket::unpacked) return true;
        const fs::path payload = entry / std::to_string(content.slot);
        return fs::exists(payload) && Digest::of_file(payload) == content.sha256;
    };
    if (const std::optional<std::string> index = read_sealed(entry / index_name)) {
        return std::ranges::all_of(decode_index(*index).members, matches, &Member::content);
    }
    const std::optional<std::string> index = read_sealed(entry / layer_index_name);
    return index && std::ranges::all_of(decode_layer_index(*index), [&](const LayerEntry& each) {
               return matches(each.node.content);
           });
}

/// The index that `PayloadWriter::publish` stored. A damaged entry is removed, and gives nothing.
std::optional<std::string> read_unpacked_index(const Store& store, const Digest& name,
                                               std::string_view index_file) {
    const std::optional<fs::path> entry = store.find(Bucket::unpacked, name.hex());
    if (!entry) return std::nullopt;
    std::optional<std::string> index = read_sealed(*entry / index_file);
    // Payloads are otherwise checked when they are used, which most builds never do.
    if (index && (!store.is_suspect() || has_sound_payloads(store, name))) return index;
    fs::remove_all(*entry);
    return std::nullopt;
}

/// Fills one entry of the `unpacked` bucket.
class Unpacker {
public:
    Unpacker(Store& store, const UnpackRequest& request)
        : request_(request),
          payloads_(store, request.path, request.sha256, request.name, request.sha256,
                    request.declared_size) {}

    void read_control(ArchiveReader&& archive) {
        SizeLimit limit("the control archive of " + request_.name, limits::text_member,
                        "Report this to the package's maintainer.");
        while (const std::optional<ArchiveEntry> entry = archive.next()) {
            if (entry->type != Type::file) continue;
            ControlFile file{std::string(base_name(entry->path)), entry->mode, entry->mtime};
            file.bytes = archive.read_text();
            limit.count(file.bytes.size());
            unpacked_.control.push_back(std::move(file));
        }
    }

    /// Which of an entry's attributes stay. Payloads get their final ones now, so that they can be
    /// hard-linked.
    enum class Keeps { mode_and_time, time, neither };

    void read_members(ArchiveReader&& archive, Keeps keeps = Keeps::mode_and_time) {
        while (std::optional<ArchiveEntry> entry = archive.next()) {
            Member member{std::move(*entry)};
            member.entry.path = member_path(member.entry.path, request_.name);
            if (keeps != Keeps::mode_and_time) member.entry.mode = overlay_mode(member.entry.mode);
            if (keeps == Keeps::neither) member.entry.mtime = archive_time;
            const Type type = member.entry.type;
            if (member.entry.path.empty() && type != Type::directory) continue;
            if (type == Type::hard_link)
                member.entry.target = member_path(member.entry.target, request_.name);
            if (type == Type::file) member.content = write_payload(archive, member.entry);
            // A user namespace cannot make device nodes, and whatever runs the image fills /dev.
            if (type != Type::device) unpacked_.members.push_back(std::move(member));
        }
    }

    Unpacked publish() {
        publish_archive(payloads_, unpacked_);
        return std::move(unpacked_);
    }

private:
    Content write_payload(ArchiveReader& archive, const ArchiveEntry& entry) {
        return payloads_.write(unpacked_.members.size(), entry, [&](std::span<char> buffer) {
            if (request_.stop.stop_requested()) throw_stopped();
            return archive.read(buffer);
        });
    }

    const UnpackRequest& request_;
    PayloadWriter payloads_;
    Unpacked unpacked_;
};

}  // namespace

Node Member::node() const {
    Node node = entry.type == Type::symlink ? Node::symlink(entry.target, entry.mtime)
                                            : Node::file(content, entry.mode, entry.mtime);
    if (entry.type == Type::directory) node = {.mode = entry.mode};
    if (entry.type == Type::fifo) node.type = Node::Type::fifo;
    node.uid = entry.uid;
    node.gid = entry.gid;
    return node;
}

const ControlFile* Unpacked::control_file(std::string_view name) const {
    const auto found =
        std::ranges::find_if(control, [&](const ControlFile& file) { return file.name == name; });
    return found == control.end() ? nullptr : &*found;
}

bool has_sound_payloads(const Store& store, const Digest& name) {
    return store.find(Bucket::unpacked, name.hex(), payloads_match_index).has_value();
}

void publish_archive(PayloadWriter& payloads, const Unpacked& unpacked) {
    payloads.publish(index_name, encode_index(unpacked));
}

void publish_layer(PayloadWriter& payloads, const std::vector<LayerEntry>& entries) {
    Encoder out;
    out.number(entries.size());
    for (const LayerEntry& entry : entries) {
        encode(out.text(entry.path).number(static_cast<std::uint64_t>(entry.type)), entry.node);
    }
    payloads.publish(layer_index_name, out.sealed());
}

std::optional<std::vector<LayerEntry>> find_unpacked_layer(const Store& store, const Digest& name) {
    const std::optional<std::string> index = read_unpacked_index(store, name, layer_index_name);
    return index ? std::optional(decode_layer_index(*index)) : std::nullopt;
}

std::optional<Unpacked> find_unpacked(const Store& store, const Digest& archive) {
    const std::optional<std::string> index = read_unpacked_index(store, archive, index_name);
    return index ? std::optional(decode_index(*index)) : std::nullopt;
}

Unpacked unpack_deb(Store& store, const UnpackRequest& request) {
    Unpacker unpacker(store, request);
    ArchiveReader deb(request.path, request.name);
    bool has_data = false;
    while (const std::optional<ArchiveEntry> member = deb.next()) {
        Source bytes = [&](std::span<char> buffer) {
            const std::size_t got = deb.read(buffer);
            request.progress(got);
            return got;
        };
        if (member->path.starts_with("control.tar")) {
            unpacker.read_control(ArchiveReader(bytes, request.name));
        } else if (member->path.starts_with("data.tar")) {
            // libarchive would decode xz on one thread.
            if (member->path.ends_with(".xz"))
                bytes = decode_xz(bytes, request.threads, request.name);
            unpacker.read_members(ArchiveReader(bytes, request.name));
            has_data = true;
        }
    }
    if (!has_data) throw WorkError(request.name + " is not a deb: it has no data.tar");
    return unpacker.publish();
}

std::uint32_t overlay_mode(std::uint32_t mode) {
    return (mode & S_IXUSR) != 0 ? 0755 : 0644;
}

Unpacked unpack_archive(Store& store, const UnpackRequest& request) {
    const std::optional<ArchiveEntry> first = ArchiveReader(request.path, request.name).next();
    if (first && first->path == "debian-binary") return unpack_deb(store, request);
    Unpacker unpacker(store, request);
    unpacker.read_members(ArchiveReader(request.path, request.name), Unpacker::Keeps::neither);
    return unpacker.publish();
}

Unpacked unpack_conda(Store& store, const UnpackRequest& request) {
    Unpacker unpacker(store, request);
    ArchiveReader outer(request.path, request.name);
    if (request.name.ends_with(".conda")) {
        const Source bytes = [&](std::span<char> buffer) {
            const std::size_t got = outer.read(buffer);
            request.progress(got);
            return got;
        };
        while (const std::optional<ArchiveEntry> member = outer.next()) {
            if (member->path.ends_with(".tar.zst"))
                unpacker.read_members(ArchiveReader(bytes, request.name), Unpacker::Keeps::time);
        }
    } else {
        unpacker.read_members(std::move(outer), Unpacker::Keeps::time);
    }
    return unpacker.publish();
}

bool is_plain_mode(std::uint32_t mode) {
    return (mode & S_IRUSR) != 0 && (mode & ~0755U) == 0;
}

PayloadWriter::PayloadWriter(Store& store, const fs::path& archive, const Digest& sha256,
                             const std::string& name, const Digest& entry_name,
                             std::uint64_t declared_size)
    : store_(store),
      entry_name_(entry_name),
      draft_(store.scratch()),
      limit_(SizeLimit::of_expansion(archive, name, declared_size)) {
    const bool is_verified = archive == store.entry(Bucket::downloads, sha256.hex()) &&
                             store.is_verified(Bucket::downloads, sha256.hex());
    if (!is_verified && Digest::of_file(archive) != sha256)
        store.throw_damaged(Bucket::downloads, sha256.hex());
    fs::create_directory(draft_);
}

Content PayloadWriter::write(std::size_t slot, const ArchiveEntry& entry, const Source& data) {
    Content content{.bucket = Bucket::unpacked, .entry = entry_name_, .slot = slot};
    const File file = File::create(draft_ / std::to_string(slot), 0600);
    Hasher hasher;
    copy_stream(data, [&](std::string_view piece) {
        {
            const std::scoped_lock lock(mutex_);
            limit_.count(piece.size());
        }
        hasher.update(piece);
        file.write(piece);
        content.size += piece.size();
    });
    content.sha256 = hasher.finish();
    if (is_plain_mode(entry.mode)) {
        checked(fchmod(file.descriptor(), entry.mode), "set the mode of", file.name());
    }
    const std::array<timespec, 2> times = {{{entry.mtime, 0}, {entry.mtime, 0}}};
    checked(futimens(file.descriptor(), times.data()), "set the time of", file.name());
    return content;
}

void PayloadWriter::publish(std::string_view index_name, std::string_view index) {
    write_file(draft_ / index_name, index);
    store_.publish(draft_, Bucket::unpacked, entry_name_.hex());
}

}  // namespace ingot::inline store
