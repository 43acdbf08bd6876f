cluster_name: vastream
num_tokens: 1
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
listen_address: 127.0.0.1

# With no second node, a write is safe from a crash only once it is on this one's disk.
commitlog_sync: batch
commitlog_total_space: 1024MiB
paxos_variant: v2
# Or deleting a keyspace would free no space.
auto_snapshot: false

concurrent_reads: 8
concurrent_writes: 8
concurrent_counter_writes: 2
write_request_timeout: 10s
read_request_timeout: 10s
cas_contention_timeout: 5s
