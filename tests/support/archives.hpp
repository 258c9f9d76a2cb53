#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::test {

enum class Compression { none, gz, xz, zst, bz2 };

/// 2020-01-01, the time of whatever a fixture doesn't date itself.
inline constexpr std::int64_t fixture_time = 1'577'836'800;

/// One entry of an archive: a directory if `path` ends in a slash, else a link or a file.
struct Member {
    std::string path;
    std::string text;
    /// 0 means the usual one: 0644, 0755 for a directory, 0777 for a symlink.
    std::uint32_t mode = 0;
    /// Where a symlink points.
    std::string link;
    /// The path of the earlier member that this is another name for.
    std::string hard_link;
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    /// Empty means "root" for id 0, and no name for other ids.
    std::string user;
    std::string group;
    std::int64_t mtime = fixture_time;
};

// Equal arguments give equal bytes, and names are written as they are given.
std::string tar_bytes(const std::vector<Member>& members);
std::string ar_bytes(const std::vector<Member>& members);
std::string compress(std::string bytes, Compression compression);

/// Such as ".gz"; empty for none.
std::string extension(Compression compression);
/// In hexadecimal, by an algorithm that OpenSSL knows, such as "MD5" or "SHA512".
std::string checksum(const std::string& algorithm, std::string_view bytes);

}  // namespace ingot::test
