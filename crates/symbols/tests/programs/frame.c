// A GPU function with a frame of a known size.
static void fill(int *row) {
    row[0] = 1;
}

int framed(void) {
    int row[100];
    fill(row); // mark: call
    return row[0];
}
