// Tasks that copy C++ objects: every copy must be made, reach its task intact, and be destroyed.
#include <atomic>
#include <string>

static std::atomic<int> alive, letters;

class Counted
{
	std::string text = std::string(100, 'x');

      public:
	int size() const
	{
		return (int)text.size();
	}
	Counted()
	{
		alive++;
	}
	Counted(const Counted &other) : text(other.text)
	{
		alive++;
	}
	~Counted()
	{
		alive--;
	}
};

int main()
{
	{
		Counted object;
#pragma omp parallel num_threads(2)
#pragma omp single
		{
			for (int i = 0; i < 5; i++) {
#pragma omp task firstprivate(object)
				letters += object.size();
			}
#pragma omp taskloop firstprivate(object) num_tasks(3)
			for (int i = 0; i < 9; i++)
				letters += object.size();
		}
	}
	return alive != 0 || letters != 1400;
}
