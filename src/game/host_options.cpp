#include "game/host_options.hpp"

#include "common/fail.hpp"
#include "script/bindings/host_functions.hpp"
#include "script/bindings/linking.hpp"
#include "script/modules/manifest.hpp"

namespace moonstate::detail {

Options prepare_options(Options options) {
  for (const std::string& library : options.libraries) check_library(library);
  bind_fastlist(options.bindings);
  link_bindings(options.bindings);
  guard_callback(options.print, "print");
  guard_callback(options.save_host, "save_host");
  guard_callback(options.load_host, "load_host");
  return options;
}

}  // namespace moonstate::detail
