#pragma once

#include <set>

#include "plan/functions.hpp"
#include "plan/resolution.hpp"
#include "syntax/place_matching.hpp"

namespace moonstate::detail {

/// How the frames that wait at one call of an old function carry on in its new code.
struct FrameRoute {
  /// Why they cannot, as the end of "the function has changed: ..."; empty if they can.
  std::string obstacle;
  /// Of the call, or else of the function.
  int line = 0;
  const CallSite* site = nullptr;
  int at = 0;
  std::size_t old_registers = 0;
  /// For each new register, the old one that it takes; none for a local that the patch added.
  std::vector<std::optional<std::size_t>> sources;
  /// The chunks that give those their values, unless that is nil.
  std::span<const std::pair<int, std::string>> literals;
  /// The registers that take the values of upvalues, with the names of those.
  std::map<std::size_t, std::string_view> upvalues;
};

/// Lays a save's outline of a function beside today's, and puts the result in terms of registers.
class FrameRouter {
 public:
  explicit FrameRouter(Resolution& resolution) : work_(resolution), document_(resolution.document) {}

  /// Null if the frame needs none since its function is as it was, or if the save cannot tell.
  const FrameRoute* find(Datum frame, const FunctionMatch& match, bool has_same_shape);
  /// Why the save cannot tell, in the words of an obstacle.
  std::string why_no_route(Datum frame) const;

 private:
  /// One of the outline's `waits`.
  struct OldFunction {
    std::vector<Step> steps;
    std::optional<PlaceMatching> matching;
  };
  /// An entry of its `at`.
  struct OldSite {
    std::size_t step = 0;
    std::vector<std::string_view> locals;
    std::vector<std::size_t> closes;
    std::size_t registers = 0;
    bool is_vararg = false;
    /// The registers of its `far_targets`.
    std::set<std::size_t> distant = {};
  };

  const CallEffects& effects_in(const std::string& path, const SourceFile& file);
  OldSite read_site(Datum waits, Datum site, Datum frame, const OldFunction& function) const;
  const FrameRoute* check_values(Datum frame, const FrameRoute& route);
  FrameRoute route(const OldFunction& old, const OldSite& from, const FunctionCode& code,
                   const FunctionOutline& now, bool has_same_shape);

  Resolution& work_;
  const Graph& document_;
  std::map<std::pair<NodeId, const FunctionCode*>, OldFunction> functions_;
  std::map<std::pair<NodeId, const FunctionCode*>, FrameRoute> routes_;
  std::map<const FrameRoute*, FrameRoute> misfits_;
  std::map<std::string, CallEffects> effects_by_file_;
  DeclaredFunctions declared_;
};

}  // namespace moonstate::detail
