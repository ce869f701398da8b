// Traced values and memory whose types are known only at run time.
#pragma once

#include <kerjit/algorithms/formula.hpp>
#include <kerjit/dsl/control.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace kerjit::algorithms {

using detail::element_type;
using index = var<std::int64_t>;

/// Every kernel here has sub-groups of this size, which it calls warps.
inline constexpr int warp_size = 32;

var<int> own_lane();
var<int> own_warp();
/// In a work-group of one dimension.
var<int> own_id();

/// A list of scalars that copies and assigns like a var. A long array is only its address.
class value {
 public:
  value() = default;
  explicit value(const detail::snapshot& parts);
  value(const detail::handle& number, ir::type type) { parts_.add(number, type); }
  template <scalar T>
  explicit value(const var<T>& x) : value{detail::snapshot{x}} {}
  value(const value& other) : value{other.parts_} {}
  value(value&& other) noexcept = default;
  /// Both have the same number of scalars.
  value& operator=(value other);
  ~value() = default;

  static value zeros(const std::vector<ir::type>& types);

  [[nodiscard]] const detail::snapshot& parts() const { return parts_; }
  [[nodiscard]] const std::vector<ir::type>& types() const { return parts_.types; }
  [[nodiscard]] std::size_t size() const { return parts_.types.size(); }

  [[nodiscard]] value slice(std::size_t first, std::size_t count) const;
  [[nodiscard]] value without_last() const { return slice(0, size() - 1); }
  template <scalar T>
  [[nodiscard]] var<T> last() const {
    return var<T>{detail::convert(detail::type_of<T>, parts_.handles.back())};
  }

  void append(const value& more);
  [[nodiscard]] value followed_by(const value& more) const;

 private:
  detail::snapshot parts_;
};

/// Both are computed, whichever is taken.
value select(const var<bool>& test, const value& if_true, const value& if_false);

/// `x` of another lane. The whole warp takes part.
value shuffled(const value& x, const var<int>& lane);

/// The scalars of an element.
std::vector<ir::type> types_of(const element_type& type);

/// An array in global or work-group memory.
class typed_memory {
 public:
  typed_memory(const element_type& type, detail::handle first, detail::handle size)
      : type_{&type}, first_{first}, size_{size} {}

  static typed_memory local(const element_type& type, int count);

  [[nodiscard]] value load(const index& i) const { return load(place(i, type_->alignment)); }
  void store(const index& i, const value& x) const { store(place(i, type_->alignment), x); }

  /// Element i, whose address is a multiple of `alignment`. Its neighbours are `at` an offset from it.
  [[nodiscard]] detail::initializer place(const index& i, std::size_t alignment) const;
  [[nodiscard]] value load(const detail::initializer& from) const { return value{type_->load(from)}; }
  void store(const detail::initializer& to, const value& x) const { type_->store(to, x.parts()); }

 private:
  const element_type* type_;
  detail::handle first_;
  detail::handle size_;
};

/// An array of values in work-group memory, kept scalar by scalar.
class local_values {
 public:
  local_values(std::vector<ir::type> types, int count);

  [[nodiscard]] value load(const var<int>& i) const;
  /// Of another work-group in the cluster.
  [[nodiscard]] value load_of_peer(const var<int>& i, const var<int>& peer) const;
  void store(const var<int>& i, const value& x) const;

 private:
  [[nodiscard]] detail::handle place(std::size_t part, const var<int>& i) const;

  std::vector<ir::type> types_;
  std::vector<detail::handle> arrays_;
  detail::handle count_;
};

/// A copy that keeps its loads where they are. Without it they sink into the arms of `where`, and there they
/// wait for the condition and are not merged.
value pinned(const value& loaded);

}  // namespace kerjit::algorithms
