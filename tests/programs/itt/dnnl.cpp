// Knows nothing of tracing: oneDNN makes a task of each primitive, from names that it made before attaching.
#include <oneapi/dnnl/dnnl.hpp>

int main()
try {
	using namespace dnnl;
	engine cpu(engine::kind::cpu, 0);
	stream queue(cpu);
	memory::desc shape({64}, memory::data_type::f32, memory::format_tag::a);
	memory values(shape, cpu);
	eltwise_forward relu({{prop_kind::forward_inference, algorithm::eltwise_relu, shape}, cpu});

	for (int i = 0; i < 3; i++)
		relu.execute(queue, {{DNNL_ARG_SRC, values}, {DNNL_ARG_DST, values}});
	queue.wait();
} catch (...) {
	return 1;
}
