/* The parsers of /proc/net on synthetic text, and the causes of drops. */
#include "common/drops/causes.h"
#include "record/drops/batch.h"
#include "record/drops/proc_net.h"
#include "tests/unit/support/unit.h"

#include <netinet/in.h>

TEST(a_counter_is_found_under_its_own_group_and_whole_name)
{
    const char *text = "Tcp: MaxConn InErrs\nTcp: -1 3\n"
                       "UdpLite: NoPorts\nUdpLite: 8\n"
                       "Udp: NoPortsYet NoPorts Cut\nUdp: 1 2\n"
                       "TcpExt: ListenDrops\nTcpExt: 40\n"
                       "Udp6NoPorts          \t7\n";
    assert_int_equal(parse_net_counter(text, "UdpNoPorts"), 2);
    assert_int_equal(parse_net_counter(text, "Udp6NoPorts"), 7);
    assert_int_equal(parse_net_counter(text, "TcpExtListenDrops"), 40);
    assert_int_equal(parse_net_counter(text, "TcpMaxConn"), NOT_MEASURED);
    assert_int_equal(parse_net_counter(text, "UdpCut"), NOT_MEASURED);
    assert_int_equal(parse_net_counter(text, "UdpMemErrors"), NOT_MEASURED);
}

static void assert_local(const char *address, const char *expected)
{
    AUTO_FREE char *line = string_format(
        " 12: %s:1B58 00000000:0000 07 00000000:00001200 00:00000000 00000000 0 0 4711 2 0 57",
        address);
    CLEANUP(drop_batch_deinit) struct drop_batch batch = {0};
    struct udp_socket socket;
    assert_true(parse_udp_socket(line, &socket));
    assert_int_equal(socket.inode, 4711);
    assert_int_equal(socket.drops, 57);
    assert_string_equal(drop_batch_endpoint(&batch, socket.local, socket.local_port), expected);
    assert_string_equal(drop_batch_endpoint(&batch, socket.peer, socket.peer_port), "");
}

TEST(a_udp_socket_has_its_address_and_drops)
{
    assert_local("0100007F", "127.0.0.1:7000");
    assert_local("00000000", "*:7000");
    assert_local("00000000000000000000000001000000", "[::1]:7000");
    assert_local("0000000000000000FFFF00000100007F", "127.0.0.1:7000");
    assert_false(parse_udp_socket("  sl  local_address rem_address", &(struct udp_socket){0}));
}

TEST(a_device_has_its_errors_and_drops)
{
    struct device_counts device;
    assert_true(parse_device_counts("  eth0:90 9 1 2 3 0 0 0 80 8 4 5 0 0 0 0", &device));
    assert_string_equal(device.name, "eth0");
    assert_memory_equal(device.counts, ((uint64_t[]){1, 2, 3, 4, 5}), sizeof(device.counts));
    assert_false(parse_device_counts(" face |bytes packets", &device));
}

TEST(a_closed_port_loses_data_only_for_udp)
{
    assert_int_equal(drop_cause_of("NO_SOCKET", IPPROTO_UDP)->effect, DROP_LOSES_DATA);
    assert_int_equal(drop_cause_of("NO_SOCKET", IPPROTO_TCP)->effect, DROP_IS_HARMLESS);
    assert_string_equal(drop_cause_of("QDISC_OVERLIMIT", 0)->name, "send-queue");
    assert_string_equal(drop_cause_of("OF_A_LATER_KERNEL", 0)->name, "other");
    assert_string_equal(drop_cause_of("", 0)->name, "other");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_counter_is_found_under_its_own_group_and_whole_name),
        cmocka_unit_test(a_udp_socket_has_its_address_and_drops),
        cmocka_unit_test(a_device_has_its_errors_and_drops),
        cmocka_unit_test(a_closed_port_loses_data_only_for_udp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
