#include "game/host_options.hpp"

#include <algorithm>
#include "base/fail.hpp"
#include "script/bindings/foreign_types.hpp"
#include "script/bindings/host_functions.hpp"
#include "script/bindings/linking.hpp"
#include "script/modules/manifest.hpp"

namespace moonstate::detail {

Options prepare_options(Options options) {
  for (const std::string& library : options.libraries) check_library(library);
  bind_fastlist(options.bindings);
  link_bindings(options.bindings);
  check_userdata_types(options.userdata);
  for (const auto& bound : options.bindings.types()) {
    if (std::ranges::count(options.userdata, bound.second.name, &UserdataType::name) != 0)
      fail("'{}' is both a bound type and a userdata type, and a save could not tell them apart",
           bound.second.name);
  }
  guard_callback(options.print, "print");
  guard_callback(options.save_host, "save_host");
  guard_callback(options.load_host, "load_host");
  return options;
}

}  // namespace moonstate::detail
