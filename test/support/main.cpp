#define BOOST_TEST_MODULE moonstate
#ifdef MOONSTATE_BOOST_AS_HEADERS
#include <boost/test/included/unit_test.hpp>
#else
#include <boost/test/unit_test.hpp>
#endif
