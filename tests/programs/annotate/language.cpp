// What only C++ has: templates, lambdas, exceptions, scoped enums, strings and temporaries.
#include <string>
#include <tracerun/annotate.h>

enum class Category : uint64_t { physics = 4 };
enum class Phase : char { broad = -2 };
enum Plain { seven = 7 };

template <class Value> inline void step(const Value &value)
{
	TRACERUN_ZONE(Category::physics, "step", "value", value);
}

struct Early {
	Early()
	{
		TRACERUN_MARKER(Category::physics, "before main");
	}
};
static Early early;

int main()
{
	step(Phase::broad);
	step(seven);
	step(std::string("object"));
	step(nullptr);
	try {
		[] {
			TRACERUN_ZONE(Category::physics, std::string(20, 'n').c_str(), "text",
				      std::string(20, 't').c_str());
			throw 1;
		}();
	} catch (int) {
		TRACERUN_MARKER(Category::physics, "caught");
	}
}
