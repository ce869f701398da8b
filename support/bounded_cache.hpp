// The one policy for what stays in memory: past a limit, whatever has gone longest unused leaves.
#pragma once

#include <boost/multi_index/member.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index/sequenced_index.hpp>
#include <boost/multi_index_container.hpp>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

namespace kerjit::support {

/// What one entry takes, or what all of them may.
struct cache_weight {
  std::size_t count = 1;
  std::uint64_t size_bytes = 0;
};

/// `Order` compares a key three ways with another, and with whatever `find` is given. The entry that was
/// added last stays even if it is beyond the limit by itself. Not thread-safe.
template <class Key, class Value = std::monostate, class Order = std::compare_three_way>
class bounded_cache {
 public:
  explicit bounded_cache(cache_weight limit, Order order = {})
      : limit_{limit},
        entries_{
            boost::make_tuple(boost::make_tuple(), boost::make_tuple(key_of{}, less{std::move(order)}))} {}

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  /// Whether adding an entry of the default weight would evict one.
  [[nodiscard]] bool is_full() const { return total_.count >= limit_.count; }
  /// The next to leave. There must be one.
  [[nodiscard]] const Value& stalest() const { return entries_.back().value; }

  /// Null if absent; otherwise this counts as a use. It does not allocate, and the entry that was used last
  /// is found in one comparison.
  template <class Probe>
  Value* find(const Probe& wanted) {
    if (entries_.empty()) return nullptr;
    auto& by_key = entries_.template get<1>();
    if (by_key.key_comp().order(entries_.front().key, wanted) != 0) {
      const auto found = by_key.find(wanted);
      if (found == by_key.end()) return nullptr;
      entries_.relocate(entries_.begin(), entries_.template project<0>(found));
    }
    return &entries_.front().value;
  }

  /// If the key is there already, this only uses its entry. Returns the values that left to make room, so
  /// that the caller can drop them outside its lock.
  std::vector<Value> add(Key key, Value value = {}, cache_weight weight = {}) {
    std::vector<Value> evicted;
    if (find(key) != nullptr) return evicted;
    entries_.push_front({std::move(key), std::move(value), weight});
    total_.count += weight.count;
    total_.size_bytes += weight.size_bytes;
    while (size() > 1 && (total_.count > limit_.count || total_.size_bytes > limit_.size_bytes)) {
      evicted.push_back(std::move(entries_.back().value));
      erase(std::prev(entries_.end()));
    }
    return evicted;
  }

  template <class Predicate>
  void erase_if(Predicate is_useless) {
    for (auto next = entries_.begin(); next != entries_.end();)
      next = is_useless(std::as_const(next->value)) ? erase(next) : std::next(next);
  }

 private:
  struct entry {
    Key key;
    mutable Value value;  ///< The container's elements are constant, for the sake of their keys.
    cache_weight weight;
  };

  struct less {
    bool operator()(const Key& a, const Key& b) const { return order(a, b) < 0; }
    bool operator()(const Key& key, const auto& probe) const { return order(key, probe) < 0; }
    bool operator()(const auto& probe, const Key& key) const { return order(key, probe) > 0; }
    Order order;
  };

  using key_of = boost::multi_index::member<entry, Key, &entry::key>;
  using container = boost::multi_index_container<
      entry, boost::multi_index::indexed_by<boost::multi_index::sequenced<>,
                                            boost::multi_index::ordered_unique<key_of, less>>>;

  auto erase(typename container::iterator which) {
    total_.count -= which->weight.count;
    total_.size_bytes -= which->weight.size_bytes;
    return entries_.erase(which);
  }

  cache_weight limit_;
  cache_weight total_{0, 0};
  container entries_;  ///< The latest used first.
};

}  // namespace kerjit::support
