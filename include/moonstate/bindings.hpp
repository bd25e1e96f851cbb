#pragma once

#include <moonstate/detail/binding.hpp>

// What an engine gives its scripts.
//
// A bound function may take and return bool, integers, enums, floats, strings, nlohmann::json, Value, Handle,
// host types and pointers to them; and std::optional, std::vector and std::map from strings, of any of these.
// A tuple or a pair is several results. Game's constructor refuses another type. A container of a type that
// converts to or from JSON is plain data.
//
// Arguments are checked before it runs, and no integer is cut to fit. A host type is taken by reference or
// value, and returned as a new object, from a property too. An exception becomes a Lua error, after every
// destructor has run. Binding a name again adds an overload; the first that fits is called. `names` are for
// the editor's definitions.
namespace moonstate {

/// A view of one table of functions; it must not outlive its Bindings.
class Module {
 public:
  explicit Module(detail::ModuleBinding& binding) : binding_(&binding) {}

  template <typename F>
  Module& function(const std::string& name, F callable, std::vector<std::string> names = {}) {
    binding_->functions[name].push_back(detail::overload_of(std::move(callable), std::move(names)));
    return *this;
  }
  Module& constant(const std::string& name, nlohmann::json value) {
    binding_->constants[name] = std::move(value);
    return *this;
  }

 private:
  detail::ModuleBinding* binding_;
};

/// A view of one host type; it must not outlive its Bindings.
///
/// An object is destroyed once, when no state, checkpoint or Value refers to it. A type that is neither
/// `saved` nor copyable cannot be in a checkpoint.
template <typename T>
class Type {
 public:
  explicit Type(detail::TypeBinding& binding) : binding_(&binding) {
    binding.pointer_type = typeid(T*);
    if constexpr (std::is_move_assignable_v<T>) {
      binding.replace = [](void* to, void* from) {
        *static_cast<T*>(to) = std::move(*static_cast<T*>(from));
      };
    } else if constexpr (std::is_move_constructible_v<T>) {
      // An exception between the two steps would leave no object to destroy later.
      binding.replace = [](void* to, void* from) noexcept {
        std::destroy_at(static_cast<T*>(to));
        std::construct_at(static_cast<T*>(to), std::move(*static_cast<T*>(from)));
      };
    }
    if constexpr (std::is_copy_constructible_v<T>) {
      binding.copy = [](const void* from) { return std::make_shared<T>(*static_cast<const T*>(from)); };
    }
  }

  /// A member function, or a callable that takes the object first. Lua's names for metamethods (`__add`,
  /// `__eq`, `__len`, `__index`...) make operators.
  template <typename F>
  Type& method(const std::string& name, F callable, std::vector<std::string> names = {}) {
    add_to(binding_->methods, name, std::move(callable), std::move(names));
    return *this;
  }
  /// A field that scripts can read.
  template <typename Get>
  Type& property(const std::string& name, Get get) {
    add_to(binding_->getters, name, std::move(get), {});
    return *this;
  }
  template <typename Get, typename Set>
  Type& property(const std::string& name, Get get, Set set) {
    add_to(binding_->setters, name, std::move(set), {});
    return property(name, std::move(get));
  }
  template <typename M, typename Owner = T>
  Type& field(const std::string& name, M Owner::*member) {
    return property(
        name, [member](const T& object) { return object.*member; },
        [member](T& object, M value) { object.*member = std::move(value); });
  }
  /// Without these hooks, a save that holds such an object is refused. `load` gets untrusted data, and throws
  /// to refuse it. For a handle to an entity of the engine, save its id.
  Type& saved(std::function<nlohmann::json(const T&)> save, std::function<T(const nlohmann::json&)> load) {
    binding_->save = [save](const void* object) { return save(*static_cast<const T*>(object)); };
    binding_->load = [load](const nlohmann::json& data) { return std::make_shared<T>(load(data)); };
    return *this;
  }
  /// Gives it the methods and properties of a bound base class, and lets it stand where that is expected.
  template <typename Base>
  Type& inherits() {
    binding_->bases.push_back(
        {typeid(Base), [](void* object) -> void* { return static_cast<Base*>(static_cast<T*>(object)); }});
    return *this;
  }

  /// For the objects that the engine owns, which scripts get as a `T*`. With these hooks scripts hold an id
  /// and never an address, so saves and checkpoints can too. `find` gives null for an object that is gone,
  /// and to use that one is a script's error. Without them the object must outlive the state, which cannot be
  /// saved.
  Type& found_by(std::function<nlohmann::json(const T&)> id_of,
                 std::function<T*(const nlohmann::json&)> find) {
    binding_->id_of = [id_of](const void* object) { return id_of(*static_cast<const T*>(object)); };
    binding_->find = [find](const nlohmann::json& id) -> void* { return find(id); };
    return *this;
  }

  /// Says that an object is a value, such as a vector, and refers to nothing in the engine. One that a module
  /// made and play never changed is then not saved, so a patch's new value shows.
  Type& self_contained() {
    binding_->is_self_contained = true;
    return *this;
  }
  /// The bytes that an object holds, if they are many: the collector then runs sooner.
  Type& weighs(std::function<std::size_t(const T&)> weight) {
    binding_->weight = [weight](const void* object) { return weight(*static_cast<const T*>(object)); };
    return *this;
  }

 private:
  template <typename F>
  static void add_to(detail::Functions& functions, const std::string& name, F callable,
                     std::vector<std::string> names) {
    functions[name].push_back(detail::overload_of<T>(std::move(callable), std::move(names)));
  }

  detail::TypeBinding* binding_;
};

/// A Game takes a copy. Saves refer to functions and types by these names, so no two types may share one.
class Bindings {
 public:
  /// The base, which every script sees as globals.
  Module base() { return module(""); }
  /// What `require(name)` gives. The name starts with `@`, as in `@engine/audio`.
  Module module(const std::string& name) { return Module(modules_[name]); }

  template <typename F>
  Bindings& function(const std::string& name, F callable, std::vector<std::string> names = {}) {
    base().function(name, std::move(callable), std::move(names));
    return *this;
  }
  template <typename T>
  Type<T> type(const std::string& name) {
    detail::TypeBinding& binding = types_[typeid(T)];
    binding.name = name;
    return Type<T>(binding);
  }

  /// For moonstate's own use.
  const std::map<std::string, detail::ModuleBinding>& modules() const { return modules_; }
  const detail::Types& types() const { return types_; }
  std::map<std::string, detail::ModuleBinding>& modules() { return modules_; }
  detail::Types& types() { return types_; }

 private:
  std::map<std::string, detail::ModuleBinding> modules_;
  detail::Types types_;
};

}  // namespace moonstate
