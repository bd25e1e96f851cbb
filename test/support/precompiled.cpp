// A precompiled header is made for a source that uses it.
#include "support/precompiled.hpp"
