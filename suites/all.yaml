description: The published benchmarks, and cases of the operators that they lack
cases: [transpose, cumsum, qcompare, sampling, spectral, {declared: benchmarks}]
