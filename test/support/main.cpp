#define BOOST_TEST_MODULE moonstate
#include <boost/test/unit_test.hpp>
