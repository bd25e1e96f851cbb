#include "upgrade/name/boot_functions.hpp"

namespace moonstate::detail {

/// A method belongs to the code, and goes with it. Any other function in a table is data.
bool BootFunctionWriter::is_method(NodeId table, std::string_view key) const {
  const Graph& boot = baseline_.graph();
  const Datum name = boot.get(boot.get(Datum::of_node(table), key), Tag::fn);
  if (name.is_nil()) return false;
  if (key.starts_with("__") || boot.find_slot(table, "__index")) return true;
  const std::string_view text = boot.text(name);
  const bool is_declared_there = text.substr(text.find_last_of("./:") + 1) == key;
  return is_declared_there && names_.steps_to(table) == NameWriter::Steps::keys;
}

std::vector<Field> BootFunctionWriter::describe_methods(NodeId table,
                                                        const std::vector<std::string_view>& keys) {
  constexpr std::size_t most_samples = 3;
  if (keys.empty()) return {};
  std::vector<Field> methods;
  std::size_t sampled = 0;
  for (const std::string_view key : keys) {
    Field& method = methods.emplace_back(Field{graph_.intern(key), Datum::of_boolean(true)});
    const FunctionCode& code =
        *baseline_.origins().code_of(baseline_.graph().get(Datum::of_node(table), key).node());
    if (sampled++ >= most_samples) continue;
    samples.push_back(&code);
    method.value = graph_.add_record({{Tag::fn, graph_.intern(code.name)},
                                      {Tag::code, graph_.intern(code.fingerprint)},
                                      {Tag::nth, code.nth == 0 ? Datum() : Datum::of_integer(code.nth)}});
  }
  return {{graph_.intern("table"), names_.write_through(graph_, baseline_.edge(table))},
          {graph_.intern("methods"), graph_.add_record(methods)}};
}

std::vector<Datum> BootFunctionWriter::add_whole(NodeId saved, NodeId boot,
                                                 const std::vector<Field>& functions) {
  std::vector<std::string_view> methods;
  std::vector<Field> others;
  std::vector<Datum> closures;
  for (const Field& field : functions) {
    const Graph& old = baseline_.graph();
    const std::string_view key = old.text(old.slot_key(boot, old.find_slot(boot, graph_, field.key).value()));
    if (is_method(boot, key)) {
      methods.push_back(key);
    } else {
      closures.push_back(others.emplace_back(field).value);
    }
  }
  std::vector<Field> fields = describe_methods(boot, methods);
  const bool goes_by_place = !others.empty() && names_.steps_to(boot) == NameWriter::Steps::places;
  fields.insert(fields.end(),
                {{graph_.intern("is"), Datum::of_node(saved)},
                 {graph_.intern("others"), others.empty() ? Datum() : graph_.add_record(others)},
                 {graph_.intern("by_place"), goes_by_place ? Datum::of_boolean(true) : Datum()}});
  entries_[baseline_.origins().stamp(boot)] = graph_.add_record(fields);
  return closures;
}

void BootFunctionWriter::add_named(NodeId boot) {
  // A module is found by its file, and a record by its contents.
  if (baseline_.edge(boot).parent == no_node || names_.steps_to(boot) != NameWriter::Steps::keys) return;
  const Graph& old = baseline_.graph();
  std::vector<std::string_view> methods;
  for (const Datum key : old.keys(boot)) {
    if (key.is(Kind::string) && is_method(boot, old.text(key))) methods.push_back(old.text(key));
  }
  if (!methods.empty())
    entries_[baseline_.origins().stamp(boot)] = graph_.add_record(describe_methods(boot, methods));
}

Datum BootFunctionWriter::write() {
  std::vector<Datum> list;
  list.reserve(entries_.size());
  for (const auto& entry : entries_) list.push_back(entry.second);
  return list.empty() ? Datum() : graph_.add_list(list);
}

}  // namespace moonstate::detail
