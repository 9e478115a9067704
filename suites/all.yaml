description: Every suite that reproduces a published benchmark
cases: [transpose, cumsum, qcompare, sampling, spectral]
