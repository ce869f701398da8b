// Queues: where launches, copies and fills are given to a device.
#pragma once

#include <kerjit/dsl/properties.hpp>
#include <kerjit/runtime/compilation.hpp>
#include <kerjit/runtime/device.hpp>
#include <kerjit/runtime/event.hpp>
#include <kerjit/runtime/graph.hpp>
#include <kerjit/runtime/kernel.hpp>
#include <kerjit/runtime/launch_properties.hpp>
#include <kerjit/runtime/range.hpp>
#include <kerjit/runtime/view.hpp>

#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <vector>

struct CUstream_st;

namespace kerjit {

class tuner;

/// Runs its work in order, without blocking the caller unless that is stated. Copies name the same queue.
/// Thread-safe. Work that is refused throws before anything runs, and the queue stays usable. Destroying
/// a queue neither waits for its work nor cancels it. One that has been moved from throws errc::invalid.
class queue {
 public:
  /// On the default `device`.
  queue();
  explicit queue(const device& on);
  /// Works on the caller's cudaStream_t, which may be null for the default stream, and must outlive the
  /// queue and the graphs that it records. It may be captured: whatever a captured launch uses then lives as
  /// long as the caller's graph. cudaStreamPerThread means this thread's, whichever thread uses the queue.
  queue(const device& on, CUstream_st* stream);

  [[nodiscard]] device get_device() const;

  /// The cudaStream_t, after the work so far. From now on the queue expects other code's work between its
  /// own, so only launches inside a batch or a graph overlap. Throws errc::feature_not_supported on the CPU.
  CUstream_st* native_stream();

  /// `shape` is a range for an item<N> or a tile_item<N> kernel (or a count, if N is 1), and an nd_range for
  /// an nd_item<N> kernel.
  template <class Index, class... Ps, class Shape, class... Properties, class... As>
  void launch(const kernel<void(Index, Ps...)>& k, const Shape& shape, const properties<Properties...>& list,
              const As&... arguments) {
    constexpr bool is_range = Index::index_kind != ir::index_kind::nd_range;
    constexpr bool fits =
        std::is_convertible_v<Shape, std::conditional_t<is_range, range<Index::rank>, nd_range<Index::rank>>>;
    constexpr bool are_launch_properties = properties<Properties...>::template all_set<launch_options>;
    static_assert(fits || !is_range, "kerjit: an item<N> kernel is launched over a range of N dimensions");
    static_assert(fits || is_range,
                  "kerjit: an nd_item<N> kernel is launched over an nd_range of N dimensions");
    static_assert(are_launch_properties,
                  "kerjit: a kernel property belongs in the kernel's constructor, not in launch()");
    static_assert(properties<Properties...>::template fit_rank<Index::rank>,
                  "kerjit: global_offset and cluster_size need as many dimensions as the kernel's index");
    launch_options options;
    if constexpr (fits && is_range) {
      options.global_size = range<Index::rank>{shape}.by_axis();
    } else if constexpr (fits) {
      options.global_size = shape.global.by_axis();
      options.local_size = shape.local.by_axis();
    }
    if constexpr (are_launch_properties) list.apply(options);
    if constexpr ((detail::reducer_parameter<Ps> || ...) && sizeof...(As) == sizeof...(Ps)) {
      launch_reducing(k, options, arguments...);
    } else {
      detail::argument_block<detail::signature<Index, Ps...>> block;
      block.pack(k, arguments...);
      launch_untyped(k, options, block.bytes.data(), block.owners.data());
    }
  }

  template <class Index, class... Ps, class Shape, class... As>
  void launch(const kernel<void(Index, Ps...)>& k, const Shape& shape, const As&... arguments) {
    launch(k, shape, properties<>{}, arguments...);
  }

  /// `block` is the kernel's whole argument block, aligned to 8, and is overwritten. `owners` has each
  /// parameter's allocation, or null. A kernel with a reducer needs `launch`.
  void launch_untyped(const untyped_kernel& k, const launch_options& options, std::byte* block,
                      detail::counted* const* owners);

  void launch(const graph& work);

  template <class T>
  void fill(const view<T>& to, const std::type_identity_t<T>& value) {
    static_assert(!std::is_const_v<T>, "kerjit: a view of const elements cannot be written");
    fill_bytes(detail::bytes_of(to), &value, sizeof value);
  }
  template <detail::narrow_float T, class Number>
    requires std::is_arithmetic_v<Number>
  void fill(const view<T>& to, Number value) {
    fill(to, T{value});
  }
  /// Throws errc::invalid if several of its elements may be in one place.
  template <class T, std::size_t Rank, class Value = T>
  void fill(const strided_view<T, Rank>& to, const Value& value) {
    static_assert(!std::is_const_v<T>, "kerjit: a view of const elements cannot be written");
    if constexpr (std::is_arithmetic_v<Value> && !std::is_convertible_v<Value, T>) {
      fill(to, T{value});
    } else {
      const T element = value;
      fill_strided(detail::strided_bytes_of(to), &element);
    }
  }
  /// Of a reshaped view.
  template <detail::array_term To, class Value>
  void fill(const To& to, const Value& value) {
    static_assert(detail::maybe_strided<To>, "kerjit: fill writes to memory, and this is an expression");
    if constexpr (detail::maybe_strided<To>) fill(to.strided(), value);
  }

  /// Each side is a buffer, a view or a contiguous host range. They must be of one size and must not
  /// overlap, or this throws errc::invalid. A host source is consumed, and a host destination is written,
  /// before this returns; so the latter waits, and so does a source of more than 1 MiB.
  ///
  /// A side may also be a strided_view. The elements then go in row-major order, whatever the two shapes, and
  /// as if they were all read first.
  template <class From, class To>
  void copy(const From& from, To&& to) {
    static_assert(std::is_same_v<std::remove_const_t<detail::element_of<const From>>, detail::element_of<To>>,
                  "kerjit: a copy needs one element type on both sides, and a destination that is not const");
    if constexpr (detail::is_strided<From> || detail::is_strided<std::remove_cvref_t<To>>) {
      copy_strided(detail::strided_bytes_of(from), detail::strided_bytes_of(to));
    } else {
      copy_bytes(detail::bytes_of(from), detail::bytes_of(to));
    }
  }
  /// Of a reshaped view.
  template <class From, class To>
    requires(detail::array_term<From> || detail::array_term<std::remove_cvref_t<To>>)
  void copy(const From& from, To&& to) {
    constexpr bool is_memory = detail::array_term<From> == detail::maybe_strided<From> &&
                               detail::array_term<std::remove_cvref_t<To>> == detail::maybe_strided<To>;
    static_assert(is_memory,
                  "kerjit: copy takes memory; for an expression, write q.assign(to, e) or q.read(e)");
    if constexpr (is_memory) copy(detail::with_strides(from), detail::with_strides(to));
  }

  /// Waits, and throws as `wait` does.
  template <class T>
  std::vector<std::remove_const_t<T>> read(const view<T>& from) {
    if constexpr (std::is_same_v<const T, const bool>) {
      std::vector<char> flags(from.size());
      copy_bytes(detail::bytes_of(from), detail::bytes_of(flags));
      return {flags.begin(), flags.end()};
    } else {
      std::vector<std::remove_const_t<T>> elements;
      elements.reserve(from.size());
      if (prepare_read(detail::bytes_of(from), static_cast<void*>(elements.data()))) {
        elements.insert(elements.end(), from.data(), from.data() + from.size());
      } else {
        if constexpr (std::is_default_constructible_v<std::remove_const_t<T>>) {
          elements.resize(from.size());
        } else {
          elements.resize(from.size(), detail::placeholder<std::remove_const_t<T>>());
        }
        copy(from, elements);
      }
      return elements;
    }
  }
  /// In row-major order.
  template <class T, std::size_t Rank>
  std::vector<std::remove_const_t<T>> read(const strided_view<T, Rank>& from) {
    const detail::strided_bytes source = detail::strided_bytes_of(from);
    if (source.is_dense()) return read(from.elements());
    constexpr bool is_bool = std::is_same_v<const T, const bool>;
    using element = std::conditional_t<is_bool, char, std::remove_const_t<T>>;
    std::vector<element> elements(source.count, detail::placeholder<element>());
    copy_strided(source, detail::strided_bytes_of(elements));
    if constexpr (is_bool) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  /// Blocks until the work so far is done. Throws errc::device_fault if a kernel failed.
  void wait();

  /// Completes after the work so far.
  event record_event();
  /// Later work waits for the event, which may be of any queue. Blocks only between CPU and GPU.
  void wait_for(const event& other);

  /// Does what `body()` does, faster: kernels are compiled together, and work that was seen before is
  /// replayed as a graph. A wait, a read, an event or `native_stream` inside it first runs what came before,
  /// and so does another thread's work. A kernel's failure to compile is thrown to this thread alone.
  void batch(detail::callback body);

  /// Runs nothing of what `body`, on this thread, gives to this queue. A wait, a read, an event or
  /// `native_stream` inside it throws errc::invalid. Host ranges are read now, once.
  graph record(detail::callback body);

  /// Runs the work that `body` gives to this queue, and runs it again for as long as the flag's one element
  /// is true afterwards, or until a kernel fails. `body` is called once, and is recorded as by `record`. It
  /// does not block, except in the checked mode and with a driver older than CUDA 12.4.
  void repeat_while(const view<const bool>& flag, detail::callback body);

  /// Compiles, together and in the background, just the variants that `body`'s launches need. Runs nothing,
  /// except that a buffer which `body` makes gets the host's data.
  compilation precompile(detail::callback body);

  /// Likewise, for launches on aligned buffers that do not overlap and are below 2^31 elements. Throws
  /// errc::invalid for a kernel with a `constant` parameter.
  compilation precompile(const std::vector<untyped_kernel>& kernels);

  // The rest is defined in <kerjit/algorithms.hpp>. `from` is an array or an expression over arrays. It is
  // read as if before `to` were written. Shapes that do not fit throw errc::invalid.

  /// Computes an expression, and gives its elements in row-major order. Waits.
  template <detail::array_term From>
  auto read(const From& from);

  /// One kernel. `from` is broadcast to `to`; both may be a std::tuple, for several results.
  template <class To, class From>
  void assign(const To& to, const From& from);

  /// Gives a device_value; or, with `along{axis}`, a strided_view whose extent on that axis is 1. `op` must
  /// be associative. The bits are the same on every run.
  template <class From, class Op, class... Axis>
  [[nodiscard]] auto reduce(const From& from, Op op, Axis... axis);
  template <class To, class From, class Op, class... Axis>
  void reduce_into(const view<To>& to, const From& from, Op op, Axis... axis);

  /// Likewise, giving the position of the first least, or greatest, element; or of the first NaN.
  template <class From, class... Axis>
  [[nodiscard]] auto argmin(const From& from, Axis... axis);
  template <class From, class... Axis>
  [[nodiscard]] auto argmax(const From& from, Axis... axis);

  /// Over all elements in row-major order, or with `along{axis}` as the last argument, over each line.
  /// `first` may be left out for a built-in operator.
  template <class To, class From, class Op, class... Axis>
  void inclusive_scan(const view<To>& to, const From& from, Op op, Axis... axis);
  template <class To, class From, class Op, class... Rest>
  void exclusive_scan(const view<To>& to, const From& from, Op op, const Rest&... first_and_axis);

  /// The inverse of `take`. It may be followed by an operator, with which each element is combined into `to`,
  /// and by `along{axis}`. Equal indices take effect in their order.
  template <class To, class Indices, class From, class... Options>
  void scatter(const To& to, const Indices& indices, const From& from, Options... options);

  /// Stable, along the last axis unless `along{axis}` follows, and ascending unless `descending` does. NaN is
  /// the greatest, and -0 equals +0.
  template <class To, class From, class... Options>
  void sort(const To& to, const From& from, Options... options);
  /// Likewise, but gives where each element came from.
  template <class To, class From, class... Options>
  void argsort(const To& positions, const From& from, Options... options);
  template <class KeysTo, class ValuesTo, class Keys, class Values, class... Options>
  void sort_by_key(const KeysTo& keys_to, const ValuesTo& values_to, const Keys& keys, const Values& values,
                   Options... options);
  /// The start of a descending sort along the axis, as long as the destinations are there.
  template <class To, class Positions, class From, class... Axis>
  void top_k(const To& values, const Positions& positions, const From& from, Axis... axis);

  /// Keeps, in order, the elements for which `test` holds: an expression, or a function of an element. Gives
  /// their number as a device_value<std::int64_t>, which counts those that `to` had no room for.
  template <class To, class From, class Test>
  auto copy_if(const view<To>& to, const From& from, const Test& test);

  /// Sets `counts[b]` to the number of elements that equal b, or that lie in the bth of equal parts of
  /// [low, high), by exact arithmetic. Others are not counted.
  template <class Count, class From>
  void histogram(const view<Count>& counts, const From& bins);
  template <class Count, class From>
  void histogram(const view<Count>& counts, const From& values, long double low, long double high);

  // Those five also write a strided_view, in row-major order. Unless it is dense, they go through a buffer.
#define KJ_INTO_STRIDED(name)                         \
  template <detail::strided_memory To, class... Rest> \
  auto name(const To& to, const Rest&... rest);
  KJ_INTO_STRIDED(reduce_into)
  KJ_INTO_STRIDED(inclusive_scan)
  KJ_INTO_STRIDED(exclusive_scan)
  KJ_INTO_STRIDED(copy_if)
  KJ_INTO_STRIDED(histogram)
#undef KJ_INTO_STRIDED

  /// Calls `body` with the fastest candidate, for this device and a problem of about this size, that can run
  /// at this very size, and returns it. If none is known yet, this first blocks to time them all, and then
  /// restores what they wrote.
  template <std::size_t Rank, class Body>
  decltype(auto) launch_tuned(const tuner& choices, const range<Rank>& size, const Body& body);

 private:
  friend detail::access;
  /// Defined in <kerjit/algorithms.hpp>.
  template <class Index, class... Ps, class... As>
  void launch_reducing(const kernel<void(Index, Ps...)>& k, const launch_options& options,
                       const As&... arguments);
  void fill_bytes(const detail::bytes& to, const void* pattern, std::size_t pattern_bytes);
  void copy_bytes(const detail::bytes& from, const detail::bytes& to);
  /// These two are kernels, and so are defined with the algorithms.
  void fill_strided(const detail::strided_bytes& to, const void* pattern);
  void copy_strided(const detail::strided_bytes& from, const detail::strided_bytes& to);
  /// Readies new memory for a copy. Returns true, having waited, if the host can read the source itself.
  bool prepare_read(const detail::bytes& from, void* to);

  detail::shared<runtime::queue_state> state_;
};

}  // namespace kerjit
