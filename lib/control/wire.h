#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/byte_reader.h"
#include "base/result.h"

// How messages become bytes. Both ends are on one machine, so numbers keep its byte order.
//
// A message is a number, a string, a vector, optional or variant of messages, or a struct that is
// empty or lists its members: `static auto fields(auto& m) { return std::tie(m.a, m.b); }`.
namespace hotline {
namespace wire {

// The last field of a message, for flags that are added after a release. It takes no bytes while
// none is set, so programs of both ages understand each other until someone uses a new flag.
struct LaterFlags {
  uint32_t bits = 0;
  bool operator==(const LaterFlags&) const = default;
};

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
auto fields_of(T& message) {
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_empty_v<Plain>) {
    return std::tie();
  } else if constexpr (std::is_same_v<Plain, Error>) {
    return std::tie(message.cause, message.fix, message.system_code, message.is_usage);
  } else if constexpr (std::is_same_v<Plain, Advice>) {
    return std::tie(message.problem, message.fix);
  } else {
    return Plain::fields(message);
  }
}

template <class T>
void put(std::string& out, const T& value) {
  if constexpr (std::is_integral_v<T>) {
    out += text_of(std::as_bytes(std::span(&value, 1)));
  } else if constexpr (std::is_same_v<T, LaterFlags>) {
    if (value.bits != 0) put(out, value.bits);
  } else if constexpr (std::is_same_v<T, std::string>) {
    put(out, static_cast<uint32_t>(value.size()));
    out += value;
  } else if constexpr (is_a<T, std::vector>) {
    put(out, static_cast<uint32_t>(value.size()));
    for (const auto& element : value) put(out, element);
  } else if constexpr (is_a<T, std::optional>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else if constexpr (is_a<T, std::variant>) {
    put(out, static_cast<uint8_t>(value.index()));
    std::visit([&](const auto& alternative) { put(out, alternative); }, value);
  } else {
    std::apply([&](const auto&... field) { (put(out, field), ...); }, fields_of(value));
  }
}

// Makes `value` hold its alternative number `index`, if it has one.
template <class Variant, size_t... Indices>
bool choose(Variant& value, size_t index, std::index_sequence<Indices...> /*all*/) {
  return ((index == Indices && (value.template emplace<Indices>(), true)) || ...);
}

// Allocates in proportion to the bytes that are there, whatever the counts in them claim.
template <class T>
bool take(ByteReader& in, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value = in.read<uint8_t>() != 0;
  } else if constexpr (std::is_integral_v<T>) {
    value = in.read<T>();
  } else if constexpr (std::is_same_v<T, LaterFlags>) {
    if (!in.rest().empty()) return take(in, value.bits) && value.bits != 0;
  } else if constexpr (std::is_same_v<T, std::string>) {
    value = text_of(in.take(in.read<uint32_t>()));
  } else if constexpr (is_a<T, std::vector>) {
    for (auto left = in.read<uint32_t>(); left > 0; --left) {
      if (!take(in, value.emplace_back())) return false;
    }
  } else if constexpr (is_a<T, std::optional>) {
    if (in.read<uint8_t>() != 0) return take(in, value.emplace());
  } else if constexpr (is_a<T, std::variant>) {
    return choose(value, in.read<uint8_t>(), std::make_index_sequence<std::variant_size_v<T>>()) &&
           std::visit([&](auto& alternative) { return take(in, alternative); }, value);
  } else {
    return std::apply([&](auto&... field) { return (in.ok() && ... && take(in, field)); },
                      fields_of(value));
  }
  return in.ok();
}

}  // namespace wire

template <class Message>
std::string encode(const Message& message) {
  std::string bytes;
  wire::put(bytes, message);
  return bytes;
}

// `bytes` are untrusted, and must be one whole message.
template <class Message>
Result<Message> decode(std::string_view bytes) {
  ByteReader in(bytes_of(bytes));
  Message message{};
  if (!wire::take(in, message) || !in.rest().empty()) return failure("a message is malformed");
  return message;
}

}  // namespace hotline
