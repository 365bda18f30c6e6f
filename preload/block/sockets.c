#include "preload/block/sockets.h"

#include "core/record/kernel.h"
#include "format/stamp.h"
#include "preload/annotate/intern.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>

/* One end of a socket. */
struct endpoint {
	bool is_known;
	sa_family_t family;
	uint16_t port;
	struct in6_addr host; /* an IPv4 one is mapped */
	char path[sizeof(((struct sockaddr_un *)0)->sun_path) + 1];
};

static struct endpoint endpoint_of(const void *address, socklen_t size)
{
	union {
		struct sockaddr_in four;
		struct sockaddr_in6 six;
		struct sockaddr_un local;
	} as = {0};

	memcpy(&as, address, size < sizeof(as) ? size : sizeof(as));

	struct endpoint end = {true, as.four.sin_family, ntohs(as.four.sin_port), as.six.sin6_addr, ""};

	if (end.family == AF_INET)
		end.host = (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), as.four.sin_addr.s_addr}};
	if (end.family == AF_UNIX && size > sizeof(sa_family_t)) {
		memcpy(end.path, as.local.sun_path, sizeof(as.local.sun_path));
		end.path[0] = end.path[0] ?: '@';
	}
	return end;
}

static struct endpoint endpoint_ask(enum kernel_call which, int fd)
{
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);

	return kernel_call(which, fd, (long)&address, (long)&size, 0) == 0 ? endpoint_of(&address, size)
									   : (struct endpoint){0};
}

static bool is_internet(const struct endpoint *end)
{
	return end->family == AF_INET || end->family == AF_INET6;
}

static uint64_t endpoint_hash(const struct endpoint *end)
{
	uint64_t halves[2];

	memcpy(halves, &end->host, sizeof(halves));
	return hash_mix(hash_mix(end->port, halves[0]), halves[1]);
}

/* Of the connections that wait to be accepted. A client may spell a path in another way. */
static uint64_t listener_key(const struct endpoint *end)
{
	return key_of(is_internet(end), is_internet(end) ? end->port : text_hash(basename(end->path), 0));
}

static void endpoint_append(char *text, const struct endpoint *end)
{
	if (!is_internet(end)) {
		stpcpy(text, end->path);
		return;
	}
	if (IN6_IS_ADDR_V4MAPPED(&end->host)) {
		for (int i = 12; i < 16; i++)
			text = digits_put(stpcpy(text, i > 12 ? "." : ""), end->host.s6_addr[i], 10);
	} else {
		inet_ntop(AF_INET6, &end->host, stpcpy(text, "["), INET6_ADDRSTRLEN);
		text = stpcpy(text + strlen(text), "]");
	}
	digits_put(stpcpy(text, ":"), end->port, 10);
}

/* It is named by the end that is likelier to be the server's, since a client's port is new each time. */
void socket_describe(int fd, struct descriptor *descriptor, char *name)
{
	const struct endpoint own = endpoint_ask(KERNEL_socket_name, fd), peer = endpoint_ask(KERNEL_peer_name, fd);
	bool names_peer = is_internet(&own) ? peer.is_known && peer.port < own.port : *peer.path && !*own.path;

	descriptor->kind = TRACERUN_BLOCK_SOCKET;
	name = stpcpy(name, "socket");
	if (names_peer || (is_internet(&own) ? own.port : *own.path))
		endpoint_append(stpcpy(name, names_peer ? " to " : " at "), names_peer ? &peer : &own);
	if (is_internet(&own) && peer.is_known) {
		descriptor->in = key_of(endpoint_hash(&peer), endpoint_hash(&own));
		descriptor->out = key_of(endpoint_hash(&own), endpoint_hash(&peer));
	} else if (own.family == AF_UNIX && peer.is_known) {
		descriptor->in = descriptor->file;
		descriptor->out = descriptor->file | TRACERUN_KEY_PEER;
	} else if (own.port || *own.path) {
		descriptor->in = listener_key(&own);
	}
}

/* Local sockets cannot ask who is at the other end. A server accepts one client's connections in their order. */
static void end_record(int fd, uint64_t meeting, bool accepts)
{
	descriptor_forget(fd);

	const struct descriptor *descriptor = capturing_transfers() ? descriptor_of(fd) : NULL;

	if (descriptor)
		EMIT(socket_end, descriptor->file, meeting ?: descriptor->file, accepts);
}

WRAP(int, socketpair, int domain, int type, int protocol, int ends[2])
{
	int result = REAL(socketpair)(domain, type, protocol, ends);

	if (result == 0 && capturing(CAPTURE_BLOCK)) {
		uint64_t meeting = key_of(gate.process, clock_now());

		end_record(ends[0], meeting, false);
		end_record(ends[1], meeting, true);
	}
	return result;
}

static __attribute__((noinline)) void accepted_record(int fd)
{
	struct ucred client = {0};
	int error = errno;
	const struct endpoint own = capturing_transfers() ? endpoint_ask(KERNEL_socket_name, fd) : (struct endpoint){0};

	descriptor_forget(fd);
	if (own.family == AF_UNIX && KERNEL(peer_credentials, fd, &client, &(socklen_t){sizeof(client)}) == 0)
		end_record(fd, key_of(listener_key(&own), client.pid), true);
	errno = error;
}

#define WRAP_ACCEPT(function)                                                                                          \
	WRAP_WORDS(function)                                                                                           \
	{                                                                                                              \
		const struct descriptor *listener = capturing(CAPTURE_BLOCK) ? descriptor_of((int)a) : NULL;           \
		if (!listener)                                                                                         \
			return REAL_WORDS(function);                                                                   \
		CALL_BEGIN(#function, TRACERUN_BLOCK_SOCKET, listener->in, listener->name, false);                     \
		long result = REAL_WORDS(function);                                                                    \
		uint64_t end = call_return_if_slept(&call, PATIENCE_SHORT_US);                                         \
		if (end)                                                                                               \
			call_record(&call, (struct call_outcome){.time = end, .error = error_of_result(result)});      \
		if ((int)result >= 0)                                                                                  \
			accepted_record((int)result);                                                                  \
		return result;                                                                                         \
	}

WRAP_ACCEPT(accept)
WRAP_ACCEPT(accept4)

static bool is_on_this_host(const struct endpoint *server, int fd)
{
	const struct endpoint own = endpoint_ask(KERNEL_socket_name, fd);

	return IN6_IS_ADDR_LOOPBACK(&server->host) || IN6_ARE_ADDR_EQUAL(&own.host, &server->host) ||
	       (IN6_IS_ADDR_V4MAPPED(&server->host) && server->host.s6_addr[12] == IN_LOOPBACKNET);
}

/* The address is looked at only once the kernel has read it. */
static __attribute__((noinline)) void connect_end(struct blocking_call *call, int fd, const void *address,
						  socklen_t size, int error)
{
	const struct open_call begun = call->open;
	uint64_t end = call_return_if_slept(call, PATIENCE_LONG_US);
	bool is_read = !error || error == EINPROGRESS || error == ECONNREFUSED || error == ETIMEDOUT || error == EINTR;
	const struct endpoint server = is_read ? endpoint_of(address, size) : (struct endpoint){0};
	bool is_made = !error || error == EINPROGRESS;
	char name[sizeof(server.path) + 16];
	int saved = errno;

	if (is_made && capturing_transfers() &&
	    (server.family == AF_UNIX || (is_internet(&server) && is_on_this_host(&server, fd))))
		EMIT_AT(begun.time, wake, listener_key(&server), false, begun.stack);
	if (end) {
		endpoint_append(stpcpy(name, "socket to "), &server);
		call_record(call, (struct call_outcome){.time = end, .name = string_intern(name), .error = error});
	}
	descriptor_forget(fd);
	if (is_made && server.family == AF_UNIX)
		end_record(fd, key_of(listener_key(&server), gate.pid), false);
	errno = saved;
}

WRAP_WORDS(connect)
{
	if (!capturing(CAPTURE_BLOCK)) {
		descriptor_forget((int)a);
		return REAL_WORDS(connect);
	}
	CALL_BEGIN("connect", TRACERUN_BLOCK_SOCKET, 0, 0, true);

	long result = REAL_WORDS(connect);

	connect_end(&call, (int)a, (const void *)b, c, error_of_result(result));
	return result;
}

WRAP_WORDS(shutdown)
{
	const struct descriptor *socket =
		capturing(CAPTURE_BLOCK) && capturing_transfers() ? descriptor_of((int)a) : NULL;

	if (socket && socket->out && (int)b != SHUT_RD)
		EMIT(wake, socket->out, true, STACK());
	return REAL_WORDS(shutdown);
}
