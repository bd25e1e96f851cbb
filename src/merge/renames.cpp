#include "merge/renames.hpp"

#include <algorithm>

#include "graph/function_name.hpp"

namespace moonstate::detail {

Renames::Kind Renames::kind_of(std::string_view name) {
  if (name.starts_with(event_prefix)) return Kind::event;
  if (name.starts_with(game_prefix)) return Kind::game;
  if (name.starts_with('.') && name.find_first_of("./\\", 1) == std::string_view::npos) return Kind::field;
  if (name.find(".lua:#") != std::string_view::npos) return Kind::record;
  if (name.find(".lua:") != std::string_view::npos) return Kind::member;
  if (name.ends_with(".lua")) return Kind::file;
  return name.starts_with(state_prefix) ? Kind::state : Kind::global;
}

void Renames::add_step(const Names& renamed, const SourceTree& today) {
  Version& step = steps_.emplace_back();
  const auto dotted = [](std::string folder) {
    std::ranges::replace(folder, '/', '.');
    return folder + ".";
  };
  for (const auto& [from, to] : renamed) {
    const Kind kind = kind_of(from);
    (kind >= Kind::global ? step.globals : step.names).emplace(from, to);
    if (kind == Kind::file) step.names.emplace(today.module_name(from), today.module_name(to));
    if (kind == Kind::state) step.prefixes.insert({{from + "/", to + "/"}, {dotted(from), dotted(to)}});
    if (kind != Kind::record) continue;
    // A save names a record from its module.
    const std::string file(file_of_function(from));
    step.names.emplace(today.module_name(file) + from.substr(file.size()), to);
    records_.push_back(from);
  }
}

std::string Renames::Version::owner_now(std::string_view owner) const {
  if (const auto found = names.find(owner); found != names.end()) return found->second;
  for (const auto& [from, to] : prefixes) {
    if (owner.starts_with(from)) return to + std::string(owner.substr(from.size()));
  }
  return std::string(owner);
}

Renames::Followed Renames::follow(std::string_view name, std::size_t first) const {
  Followed at{std::string(name)};
  for (; first < steps_.size(); ++first) {
    const Version& step = steps_[first];
    const std::string_view owner = file_of_function(at.name);
    const bool is_member = owner.size() != at.name.size();
    std::string moved = step.owner_now(owner) + at.name.substr(owner.size());
    // Where its file is renamed too, a member may be written with either name of that.
    auto own = step.names.find(at.name);
    if (own == step.names.end() && is_member) own = step.names.find(moved);
    at = own == step.names.end() ? Followed{std::move(moved), at.is_own} : Followed{own->second, true};
  }
  return at;
}

DataRenames DataRenames::reversed() const {
  DataRenames back;
  for (const auto kind : {&DataRenames::globals, &DataRenames::fields}) {
    for (const auto& [from, to] : this->*kind) (back.*kind).emplace(to, from);
  }
  return back;
}

DataRenames Renames::data_from(std::size_t first) const {
  DataRenames data;
  for (std::size_t step = first; step < steps_.size(); ++step) {
    for (const auto& entry : steps_[step].globals) {
      const std::string& from = entry.first;
      const std::string to = follow_global(from, first);
      if (from == to) continue;
      if (kind_of(from) == Kind::global) data.globals.emplace(from, to);
      if (kind_of(from) == Kind::field) data.fields.emplace(from.substr(1), to.substr(1));
      if (kind_of(from) == Kind::event)
        data.events.emplace(from.substr(event_prefix.size()), to.substr(event_prefix.size()));
    }
  }
  return data;
}

std::string Renames::follow_global(std::string_view name, std::size_t first) const {
  for (; first < steps_.size(); ++first) {
    if (const auto found = steps_[first].globals.find(name); found != steps_[first].globals.end())
      name = found->second;
  }
  return std::string(name);
}

}  // namespace moonstate::detail
