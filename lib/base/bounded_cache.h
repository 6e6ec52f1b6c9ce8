#pragma once

#include <cstddef>
#include <utility>

#include "base/hash_map.h"

namespace hotline {

// Remembers at most twice `capacity` results. It keeps two generations and drops the older when
// the newer is full, which keeps what is in use as an LRU list would, with no work on a hit.
template <class Key, class Value>
class BoundedCache {
 public:
  explicit BoundedCache(size_t capacity) : capacity_(capacity) {}

  // The value for `key`, from `compute()` if need be. The reference holds until the next call.
  template <class Compute>
  Value& get(const Key& key, const Compute& compute) {
    if (const auto hit = recent_.find(key); hit != recent_.end()) return hit->second;
    const auto old = older_.find(key);
    Value value = old != older_.end() ? std::move(old->second) : Value(compute());
    if (recent_.size() >= capacity_) older_ = std::exchange(recent_, {});
    return recent_.emplace(key, std::move(value)).first->second;
  }

  // Null if it is not there. Unlike get(), it does not make the value last longer.
  const Value* find(const Key& key) const {
    if (const auto hit = recent_.find(key); hit != recent_.end()) return &hit->second;
    const auto old = older_.find(key);
    return old != older_.end() ? &old->second : nullptr;
  }

  void erase(const Key& key) {
    recent_.erase(key);
    older_.erase(key);
  }

  void clear() {
    recent_.clear();
    older_.clear();
  }

 private:
  size_t capacity_;
  HashMap<Key, Value> recent_;
  HashMap<Key, Value> older_;
};

}  // namespace hotline
