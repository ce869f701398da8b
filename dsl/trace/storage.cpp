#include "dsl/trace/storage.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace kerjit::trace {
namespace {

using ir::opcode;

class resolver {
 public:
  explicit resolver(tracer& t)
      : t_{t},
        count_{static_cast<node_id>(t.graph.nodes.size())},
        same_as_(count_),
        variable_of_(count_, no_node),
        named_(count_) {
    std::iota(same_as_.begin(), same_as_.end(), 0);
  }

  std::vector<bool> run() && {
    for (node_id n = 0; n < count_; ++n) {
      if (t_[n].role == role::place) keep_packed(n);
      const bool uses_storage =
          t_[n].role == role::address_of || t_[n].op == opcode::read || t_[n].op == opcode::write;
      if (uses_storage) resolve(n, t_.graph.operands(n)[0]);
    }
    for (node_id& operand : t_.graph.operand_pool) {
      if (operand < count_) operand = same_as_[operand];
    }
    named_.resize(t_.graph.nodes.size());
    return std::move(named_);
  }

 private:
  /// `load` and `store` make a place of their own at an element's address. The element may be a packed
  /// member, which inside a function is not known yet.
  void keep_packed(node_id place) {
    node_id address = t_.graph.operands(place)[0];
    if (t_[address].role == role::expression && t_[address].op == opcode::address &&
        t_[address].immediate == 1)
      address = t_.graph.operands(address)[0];
    if (t_[address].role != role::address_of) return;
    const node& element = t_[t_.graph.operands(address)[0]];
    if (element.role != role::place) return;
    auto how = std::bit_cast<ir::access>(t_[place].immediate);
    how.alignment = std::min(how.alignment, std::bit_cast<ir::access>(element.immediate).alignment);
    t_[place].immediate = ir::encode(how);
  }

  void resolve(node_id use, node_id storage) {
    const node held = t_[storage];
    if (held.role == role::place) {
      access(use, t_.graph.operands(storage)[0], held.immediate);
    } else if (held.is_addressed) {
      if (t_[use].role == role::address_of && t_[use].immediate != 0) {
        t_.refuse("a function needs an element of memory, such as a[i], but was given a local variable");
      }
      access(use, variable_for(storage),
             ir::encode(ir::access{.alignment = static_cast<std::uint16_t>(ir::size_of(held.type))}));
    } else if (held.is_written) {
      const node_id variable = variable_for(storage);
      t_.graph.operands(use)[0] = variable;
    } else if (held.op != opcode::variable) {
      same_as_[use] = same_as_[storage];
      if (t_[use].is_copy) named_[same_as_[storage]] = true;
    }
  }

  void access(node_id use, node_id address, std::uint64_t how) {
    if (t_[use].role == role::address_of) {
      same_as_[use] = address < count_ ? same_as_[address] : address;
      return;
    }
    t_[use].op = t_[use].op == opcode::read ? opcode::load : opcode::store;
    t_[use].immediate = how;
    t_.graph.operands(use)[0] = address;
  }

  node_id variable_for(node_id storage) {
    if (variable_of_[storage] != no_node) return variable_of_[storage];
    const node& held = t_[storage];
    const node declared{.op = opcode::variable,
                        .type = held.is_addressed ? ir::type::pointer : held.type,
                        .immediate = held.is_addressed ? ir::size_of(held.type) : 0,
                        .epoch = held.epoch + (held.role == role::statement ? 1 : 0),
                        .location = held.location};
    return variable_of_[storage] = t_.graph.add(declared, {&storage, 1});
  }

  tracer& t_;
  node_id count_;
  std::vector<node_id> same_as_;
  std::vector<node_id> variable_of_;
  std::vector<bool> named_;
};

}  // namespace

std::vector<bool> resolve_storage(tracer& t) { return resolver{t}.run(); }

}  // namespace kerjit::trace
