#include "sandbox/channel.hpp"

#include <sys/socket.h>

#include <bit>
#include <cstring>

#include "util/error.hpp"

namespace ingot::sandbox {
namespace {

using Length = std::array<char, sizeof(std::size_t)>;

/// One byte, with room for one file descriptor.
struct DescriptorMessage {
    char byte = 0;
    iovec data{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{.msg_iov = &data,
                  .msg_iovlen = 1,
                  .msg_control = control.data(),
                  .msg_controllen = control.size()};
};

}  // namespace

void send_text(const File& channel, std::string_view message) {
    const auto length = std::bit_cast<Length>(message.size());
    channel.write({length.data(), length.size()});
    channel.write(message);
}

std::string receive_text(const File& channel) {
    Length length{};
    if (channel.read(length) != length.size()) return {};
    std::string message(std::bit_cast<std::size_t>(length), '\0');
    message.resize(channel.read(message));
    return message;
}

void send_file(const File& channel, const File& file) {
    DescriptorMessage message;
    cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
    *rights = {
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int descriptor = file.descriptor();
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    checked(sendmsg(channel.descriptor(), &message.header, MSG_NOSIGNAL), "reach", channel.name());
}

File receive_file(const File& channel) {
    DescriptorMessage message;
    const ssize_t size = recvmsg(channel.descriptor(), &message.header, MSG_CMSG_CLOEXEC);
    const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&message.header) : nullptr;
    if (rights == nullptr) throw WorkError(channel.name() + " has ended");
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    return {descriptor, channel.name()};
}

std::array<File, 2> socket_pair(const std::string& name) {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket");
    return {File(ends[0], name), File(ends[1], name)};
}

}  // namespace ingot::sandbox
