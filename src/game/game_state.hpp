#pragma once

#include "persist/baseline.hpp"
#include "script/runtime.hpp"

namespace moonstate::detail {

class HeapImage;

inline constexpr const char* globals_root = "(globals)";
inline constexpr const char* shared_root = "(shared)";
inline constexpr const char* loaded_root = "(loaded)";
inline constexpr const char* modules_root = "(modules)";
inline constexpr const char* lent_root = "(lent)";
inline constexpr const char* borrowed_root = "(borrowed)";
inline constexpr std::string_view class_root_prefix = "(class) ";

/// A capture of one state, before anything is subtracted.
struct StateCapture {
  Origins origins;
  Roots roots;
  Datum tasks;
  Datum cargo;
  Spans module_spans;
};

/// One entry of the stack: a runtime, and what `persist` must know of it.
class GameState final : public Dialect {
 public:
  enum class Reach { everything, modules_and_cargo, everything_and_cargo };

  /// Boots it, and notes the baseline. The collector is left stopped if `for_load`.
  GameState(World& world, std::shared_ptr<const Program> program, std::string name,
            std::vector<std::string> modules = {}, bool for_load = false);

  lua_State* L() const { return runtime->L(); }
  /// The result's origins are good for as long as the collector is stopped.
  StateCapture capture(Graph& graph, Reach reach = Reach::everything);

  /// Fills `boot_objects`.
  void note_boot_objects();

  void push_permanents(lua_State* L) const override;
  std::vector<Field> save_object(lua_State* L, Graph& graph) const override;
  bool is_repeatable(lua_State* L) const override;
  void load_object(lua_State* L, const Graph& graph, Datum node, int reusable) const override;
  std::string explain_nameless(std::string_view chunk_name) const override;

  /// What boot saw, for a load to repeat it.
  const std::int64_t boot_tick;
  const Random boot_random;
  /// The files that its arrival needed. Boot requires them, so that a patch reaches their records.
  const std::vector<std::string> boot_modules;
  const std::shared_ptr<Runtime> runtime;
  CodeIndex code_index;
  std::shared_ptr<Baseline> baseline;
  struct BootObject {
    std::weak_ptr<void> object;
    const TypeBinding* type;
  };
  /// During a load: the objects of boot that may refer to the host's data, less those that the save has
  /// filled.
  mutable std::map<const void*, BootObject> boot_objects;
  /// What the next checkpoint shares pages with.
  std::weak_ptr<const HeapImage> last_image;
};

}  // namespace moonstate::detail
