#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include <protozero/pbf_reader.hpp>

namespace hotline::pprof {

// Steps through the fields of one protobuf message. Unlike protozero's own reader it checks each
// field's wire type, in every build. Damage throws protozero::exception, as protozero does.
template <class Field>
class Message {
 public:
  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  // Moves to the next field, whether or not the last one was looked at.
  bool next() {
    if (!reader_.next()) return false;
    field_ = static_cast<Field>(reader_.tag());
    wire_type_ = reader_.wire_type();
    if (wire_type_ == protozero::pbf_wire_type::varint) {
      number_ = reader_.get_uint64();
    } else if (wire_type_ == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader_.get_view();
      bytes_ = {view.data(), view.size()};
    } else {
      reader_.skip();
    }
    return true;
  }

  Field field() const { return field_; }
  size_t bytes_left() const { return reader_.length(); }

  uint64_t number() const {
    expect(protozero::pbf_wire_type::varint);
    return number_;
  }

  std::string_view bytes() const {
    expect(protozero::pbf_wire_type::length_delimited);
    return bytes_;
  }

  // Visits the numbers of a repeated field, packed or not.
  template <class Visit>
  void for_each_number(const Visit& visit) const {
    if (wire_type_ == protozero::pbf_wire_type::varint) return visit(number_);
    const char* position = bytes().data();
    const char* const end = position + bytes_.size();
    while (position != end) visit(protozero::decode_varint(&position, end));
  }

 private:
  void expect(protozero::pbf_wire_type type) const {
    if (wire_type_ != type) throw protozero::unknown_pbf_wire_type_exception();
  }

  protozero::pbf_reader reader_;
  Field field_{};
  protozero::pbf_wire_type wire_type_{};
  uint64_t number_ = 0;
  std::string_view bytes_;
};

// The value of a field that is not repeated; zero if it is left out.
template <class Field>
uint64_t number_in(std::string_view bytes, Field field) {
  uint64_t number = 0;
  for (Message<Field> message(bytes); message.next();) {
    if (message.field() == field) number = message.number();
  }
  return number;
}

// The same for several fields, in one pass over the message.
template <class Field, size_t Count>
std::array<uint64_t, Count> numbers_in(std::string_view bytes,
                                       const std::array<Field, Count>& fields) {
  std::array<uint64_t, Count> numbers{};
  for (Message<Field> message(bytes); message.next();) {
    const auto wanted = std::ranges::find(fields, message.field());
    if (wanted != fields.end()) numbers[wanted - fields.begin()] = message.number();
  }
  return numbers;
}

// Visits each message or string of a field.
template <class Field, class Visit>
void for_each_in(std::string_view bytes, Field field, const Visit& visit) {
  for (Message<Field> message(bytes); message.next();) {
    if (message.field() == field) visit(message.bytes());
  }
}

template <class Field>
std::string_view bytes_in(std::string_view bytes, Field field) {
  std::string_view found;
  for_each_in(bytes, field, [&found](std::string_view each) { found = each; });
  return found;
}

}  // namespace hotline::pprof
