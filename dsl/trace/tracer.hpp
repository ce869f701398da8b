// The state of one run of a kernel's or a function's lambda.
#pragma once

#include <kerjit/dsl/trace.hpp>

#include <exception>
#include <functional>
#include <map>
#include <memory_resource>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "dsl/ir/metadata.hpp"
#include "dsl/trace/call_log.hpp"
#include "dsl/trace/call_stack.hpp"
#include "dsl/trace/graph.hpp"

namespace kerjit::trace {

using detail::handle;

/// The statements that C++ has too.
enum class jump : std::uint8_t { break_, continue_, return_ };

inline constexpr std::string_view misplaced_exit =
    "this $break or $continue is inside a plain loop or switch, which it cannot leave, or it would skip a "
    "destructor; to leave the traced loop around that, use this_loop";

class tracer {
 public:
  struct open_region {
    node_id opener;
    std::uint32_t id;
    bool tests_host_value = false;
  };
  struct open_loop {
    node_id loop;
    node_id body = no_node;
    std::set<std::tuple<const char*, int, int>> exits{};  ///< The $break and $continue seen so far.
  };
  struct open_guard {
    node_id opener;
    node_id second_arm = no_node;
    std::vector<node_id> first_values{};
    bool is_users = false;  ///< Its arms are parts of the log.
    bool arm_runs = true;
    detail::site where{};
  };
  /// A function's parameter, or with `captured`, an object of the code around it.
  struct formal {
    node_id node;
    std::optional<handle> captured;
  };

  /// `kernel` is null for a function. All runs of a lambda share `checked_functions`; without it, functions
  /// that the lambda makes are not checked for host state.
  tracer(const ir::metadata* kernel, route way, std::unordered_set<std::uint64_t>* checked_functions,
         std::size_t expected_nodes = 256);
  tracer(const tracer&) = delete;
  tracer& operator=(const tracer&) = delete;
  ~tracer() = default;

  /// Calls the lambda as the thread's current tracer. What it throws is kept in `failure`.
  void run(const std::function<void()>& lambda);

  static tracer& current();
  static tracer* current_or_null();
  /// The current tracer if it has this serial number, else null.
  static tracer* current_if(std::uint32_t serial);

  [[nodiscard]] std::uint32_t serial() const { return serial_; }
  /// Ends a logged call, with a new object.
  [[nodiscard]] handle handle_for(node_id n) { return {n, serial_, log.end_call()}; }
  /// Tells the log what the call in progress does. The objects that it uses are noted by `storage`.
  void note(ir::opcode op, ir::type type, std::uint64_t immediate = 0);
  /// Whether a function that is made now has yet to be checked.
  bool meets_new_function();
  [[nodiscard]] std::uint32_t epoch() const { return static_cast<std::uint32_t>(graph.statements.size()); }
  node& operator[](node_id n) { return graph.nodes[n]; }

  /// Makes a node here and now. It is a statement if its role says so.
  node_id add(role as, ir::opcode op, ir::type type, std::span<const node_id> operands,
              std::uint64_t immediate = 0);
  node_id add(role as, ir::opcode op, ir::type type, std::initializer_list<node_id> operands = {},
              std::uint64_t immediate = 0) {
    return add(as, op, type, std::span{operands.begin(), operands.size()}, immediate);
  }
  node_id add_formal(ir::type type, std::optional<handle> captured);

  /// The storage that a handle names, after checking that it exists here.
  node_id storage(const handle& h);
  /// A node for what the storage holds now.
  node_id value(const handle& h);
  node_id read(node_id from);
  node_id cast(ir::type type, node_id n);
  /// Whether the storage still holds its node's own result, and nothing else can change that before now.
  [[nodiscard]] bool is_fresh(node_id n) const;

  node_id open(ir::opcode op, std::initializer_list<node_id> operands = {});
  node_id close();
  /// Call it before any exit from a loop is traced.
  void note_exit();
  /// Jumps to the end of the open region that `target` began.
  void leave(node_id target);
  /// Forgets the statements from `opener` on, which opened regions and did nothing in them.
  void retract(node_id opener);
  /// Closes regions that C++ control flow jumped out of. The trace goes on, to be refused at its end.
  void abandon(std::size_t depth, detail::site where) noexcept;
  /// Throws what the lambda threw, or if it left a region open, or a jump went further than C++'s.
  void finish();

  /// C++ now makes the jump that was just traced. It must land before any other statement is traced.
  void start_jump(jump kind);
  [[nodiscard]] bool is_jumping(jump kind) const { return jump_ && jump_->kind == kind; }
  void land() { jump_.reset(); }
  /// C++ went on here, to code that the traced jump skips.
  void overrun();
  /// Throws if it did.
  void refuse_overrun();

  /// Whether the node is an `a[i]` of this statement, whose line is the best for an access to it.
  [[nodiscard]] bool is_recent_element(node_id n) const;
  /// Returns false, and does nothing, for a line of kerjit's own or of a library that it uses.
  bool locate(detail::site where);
  std::uint32_t location_index(const ir::location& place);
  /// A node's `text` for this string, which is stored once however often a helper or a function brings it.
  std::uint32_t text_index(std::string_view text);
  void* allocate(std::size_t size_bytes, std::size_t alignment) {
    return objects_.allocate(size_bytes, alignment);
  }

  /// Throws errc::invalid, naming the kernel and the current line.
  [[noreturn]] void refuse(std::string_view problem) const { refuse_at(location_, problem); }
  [[noreturn]] void refuse_at(std::uint32_t location, std::string_view problem) const;

  trace::graph graph;
  call_log log;
  std::exception_ptr failure;
  std::optional<ir::metadata> kernel;
  std::vector<open_region> regions;
  std::vector<open_loop> loops;
  std::vector<open_guard> guards;
  std::optional<handle> next_unroll;
  std::optional<std::uint32_t> host_test_epoch;  ///< When a host value was last part of a test.
  std::map<std::pair<std::int64_t, std::size_t>, handle> argument_arrays;  ///< By offset and size.
  std::set<std::tuple<std::uint32_t, const char*, int>> empty_branches;    ///< By region, file and line.

  std::vector<formal> formals;
  const char* function_type = nullptr;  ///< The mangled name of its lambda's type, if the program has those.
  node_id function_block = no_node;
  std::vector<handle> function_result;

 private:
  struct native_jump {
    jump kind;
    detail::site from;
    detail::site to{};
  };

  node_id capture(const handle& h);
  node_id own_storage(const handle& h);

  std::uint32_t serial_;
  tracer* outer_ = nullptr;
  std::unordered_set<std::uint64_t>* checked_functions_;
  call_stack stack_;
  std::size_t node_limit_;
  std::optional<native_jump> jump_;
  std::optional<native_jump> overrun_;
  std::vector<bool> region_is_open_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, node_id> captures_;
  std::map<std::pair<const char*, int>, std::uint32_t> site_indices_;
  std::map<std::pair<std::string, std::uint32_t>, std::uint32_t> location_indices_;
  std::unordered_map<std::string_view, std::uint32_t> text_indices_;
  std::uint32_t location_ = 0;
  std::map<const char*, bool> users_files_;
  std::pair<const char*, bool> last_file_{};
  std::optional<detail::site> abandoned_;
  std::pmr::monotonic_buffer_resource objects_;
};

}  // namespace kerjit::trace
