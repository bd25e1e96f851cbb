#pragma once

#include <iostream>
#include <moonstate/moonstate.hpp>

/// The engine's own data. Scripts hold an `Entity`, which is only an id, and a save holds the rest once.
struct World {
  static constexpr int width = 24;
  static constexpr int height = 7;

  struct Body {
    std::string glyph;
    int x = 0;
    int y = 0;
    NLOHMANN_DEFINE_TYPE_INTRUSIVE(Body, glyph, x, y)
  };
  struct Entity {
    int id = 0;
  };

  std::map<int, Body> bodies;
  int last_id = 0;
  NLOHMANN_DEFINE_TYPE_INTRUSIVE(World, bodies, last_id)

  Body& body(const Entity& entity) {
    const auto found = bodies.find(entity.id);
    if (found == bodies.end()) throw std::runtime_error("that entity has been removed");
    return found->second;
  }

  void draw() const {
    const std::string wall = "+" + std::string(width, '-') + "+\n";
    std::vector<std::string> rows(height, std::string(width, '.'));
    for (const auto& [id, each] : bodies)
      rows.at(static_cast<std::size_t>(each.y)).at(static_cast<std::size_t>(each.x)) = each.glyph.at(0);
    std::cout << wall;
    for (const std::string& row : rows) std::cout << '|' << row << "|\n";
    std::cout << wall;
  }

  /// A host module, a host type, and the host's section of a save.
  void bind(moonstate::Options& options) {
    const auto place = [](Body& moved, int x, int y) {
      moved = {moved.glyph, std::clamp(x, 0, width - 1), std::clamp(y, 0, height - 1)};
    };
    const auto spawn = [this, place](const std::string& glyph, int x, int y) {
      if (glyph.size() != 1) throw std::runtime_error("a glyph is one character");
      place(bodies[++last_id] = {glyph}, x, y);
      return Entity{last_id};
    };
    const auto move = [this, place](const Entity& entity, std::int16_t dx, std::int16_t dy) {
      place(body(entity), body(entity).x + dx, body(entity).y + dy);
    };
    options.bindings.module("@engine/world")
        .function("spawn", spawn, {"glyph", "x", "y"})
        .constant("width", width)
        .constant("height", height);
    options.bindings.type<Entity>("Entity")
        .property("x", [this](const Entity& entity) { return body(entity).x; })
        .property("y", [this](const Entity& entity) { return body(entity).y; })
        .method("move", move, {"dx", "dy"})
        .method("remove", [this](const Entity& entity) { bodies.erase(entity.id); })
        .method("__eq", [](const Entity& a, const Entity& b) { return a.id == b.id; })
        .saved([](const Entity& entity) { return entity.id; },
               [](const nlohmann::json& id) { return Entity{id.get<int>()}; });
    options.save_host = [this] { return nlohmann::json(*this); };
    options.load_host = [this](const nlohmann::json& data) { *this = data.get<World>(); };
  }
};
