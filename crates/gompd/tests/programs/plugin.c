/* A libgomp plugin with one device that shares the host's memory and runs nothing. */
#define RETURNS(name, value) long GOMP_OFFLOAD_##name(void) { return value; }

const char *GOMP_OFFLOAD_get_name(void) { return "gcn"; }
RETURNS(version, 1)
RETURNS(get_caps, 1 | 4) /* Shared memory, OpenMP */
RETURNS(get_type, 8)
RETURNS(get_num_devices, 1)
RETURNS(init_device, 1)
RETURNS(fini_device, 1)
RETURNS(load_image, 0)
RETURNS(unload_image, 1)
RETURNS(alloc, 0)
RETURNS(free, 1)
RETURNS(dev2host, 0)
RETURNS(host2dev, 0)
RETURNS(dev2dev, 0)
RETURNS(run, 0)
