#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

namespace hotline {

// An array that never changes, so that its copies can share the elements.
template <class T>
class SharedArray {
 public:
  SharedArray() = default;
  explicit SharedArray(std::span<const T> items) : size_(items.size()) {
    if (items.empty()) return;
    auto copy = std::make_shared_for_overwrite<T[]>(size_);  // NOLINT(modernize-avoid-c-arrays)
    std::ranges::copy(items, copy.get());
    items_ = std::move(copy);
  }
  // NOLINTNEXTLINE(google-explicit-constructor)
  SharedArray(const std::vector<T>& items) : SharedArray(std::span(items)) {}
  SharedArray(std::initializer_list<T> items) : SharedArray(std::span(items)) {}

  const T* data() const { return items_.get(); }
  size_t size() const { return items_ ? size_ : 0; }
  bool empty() const { return !items_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  const T& operator[](size_t index) const { return std::span(*this)[index]; }
  const T& front() const { return std::span(*this).front(); }
  const T& back() const { return std::span(*this).back(); }

  friend bool operator==(const SharedArray& one, const SharedArray& other) {
    return one.items_ == other.items_ || std::ranges::equal(one, other);
  }

 private:
  std::shared_ptr<const T[]> items_;  // NOLINT(modernize-avoid-c-arrays)
  size_t size_ = 0;
};

}  // namespace hotline
