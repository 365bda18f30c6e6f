// Something to compile: the compiler's stacks are deep and hardly ever the same twice.
#include <map>
#include <regex>
#include <string>

int count_words(const std::string &text)
{
	const std::regex word("[a-z]+");
	std::map<std::string, int> counts;

	for (auto match = std::sregex_iterator(text.begin(), text.end(), word); match != std::sregex_iterator();
	     ++match)
		counts[match->str()]++;
	return static_cast<int>(counts.size());
}
