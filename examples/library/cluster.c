// The Lennard-Jones energy of a cluster of atoms. `cotan build` makes a library of it.
double energy(int atoms, const double (*positions)[3]) {
  double sum = 0;
  for (int i = 0; i < atoms; i++) {
    for (int j = 0; j < i; j++) {
      double square = 0;
      for (int k = 0; k < 3; k++) {
        double distance = positions[i][k] - positions[j][k];
        square += distance * distance;
      }
      double attraction = 1 / (square * square * square);
      sum += 4 * attraction * (attraction - 1);
    }
  }
  return sum;
}
