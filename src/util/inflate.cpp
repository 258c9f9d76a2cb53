#include "util/inflate.hpp"

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <memory>

#include "util/error.hpp"
#include "util/text.hpp"

namespace ingot::inline util {
namespace {

class Inflater {
public:
    Inflater(const File& file, const DeflatedRange& range, std::string name)
        : file_(file), range_(range), name_(std::move(name)) {
        isal_inflate_init(&state_);
        state_.crc_flag = ISAL_GZIP_NO_HDR;
    }

    std::size_t read(std::span<char> buffer) {
        state_.next_out = reinterpret_cast<std::uint8_t*>(buffer.data());
        state_.avail_out = static_cast<std::uint32_t>(buffer.size());
        while (state_.block_state != ISAL_BLOCK_FINISH && state_.avail_out > 0) {
            const bool is_starved = state_.avail_in == 0 && !refill();
            const std::uint32_t room = state_.avail_out;
            require(isal_inflate(&state_) == ISAL_DECOMP_OK);
            require(!is_starved || state_.avail_out < room ||
                    state_.block_state == ISAL_BLOCK_FINISH);
        }
        const std::size_t got = buffer.size() - state_.avail_out;
        given_ += got;
        require(given_ <= range_.size);
        if (got > 0) return got;
        const bool is_used_up =
            taken_ == range_.length && state_.avail_in == 0 && state_.read_in_length < 8;
        require(is_used_up && given_ == range_.size && state_.crc == range_.crc);
        return 0;
    }

private:
    bool refill() {
        constexpr std::uint64_t most = std::uint64_t{256} * 1024;
        input_ = file_.read_at(range_.offset + taken_, std::min(most, range_.length - taken_));
        taken_ += input_.size();
        state_.next_in = reinterpret_cast<std::uint8_t*>(input_.data());
        state_.avail_in = static_cast<std::uint32_t>(input_.size());
        return !input_.empty();
    }

    void require(bool is_right) const {
        if (!is_right) throw WorkError(fmt::format("cannot decompress {}: it is damaged", name_));
    }

    const File& file_;
    DeflatedRange range_;
    std::string name_;
    std::string input_;
    std::uint64_t taken_ = 0;
    std::uint64_t given_ = 0;
    inflate_state state_{};
};

}  // namespace

Source inflate_range(const File& file, const DeflatedRange& range, std::string name) {
    auto inflater = std::make_shared<Inflater>(file, range, std::move(name));
    return [inflater](std::span<char> buffer) { return inflater->read(buffer); };
}

// The header and the trailer are those of RFC 1952, with no time and an unknown system.
void wrap_as_gzip(const File& file, const DeflatedRange& range, const Sink& sink) {
    sink({"\x1f\x8b\x08\0\0\0\0\0\0\xff", 10});
    file.read_range(range.offset, range.length, sink);
    sink(to_little_endian(range.crc, 4) + to_little_endian(range.size, 4));
}

}  // namespace ingot::inline util
