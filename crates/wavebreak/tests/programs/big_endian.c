struct __attribute__((scalar_storage_order("big-endian"))) header { int length; char kind; };

struct header header = {1, 'k'};

int main(void) { return header.kind != 'k'; }
