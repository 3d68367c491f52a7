title: Spring in the tropical Atlantic, from the Pacific in winter
predictor:
  name: Pacific
  data: ersst-v5
  season: DJF
  box: [-30, 30, 120, 290]  # south, north, west, east
  grid: 2
predictand:
  data: ersst-v5
  season: MAM
  box: [-10, 40, -80, 20]
  grid: 2
years: 1901-2019
scheme: {name: leave-one-out, gap: 2}
targets:
  the western basin: [10, 20, -70, -50]
  the upwelling off Senegal: [10, 20, -25, -15]
