# docs/settings.md explains every setting. The last line picks the profile.

# These two say where and how fast the work is done. Editing them reruns nothing.
machine:
  device: auto # a CUDA GPU where there is one
  workers: null # every core
  processes: 1 # that train one network on each machine, one to a GPU
  nodes: 1
  checkpoint_minutes: 5
  live_tracking: true
web:
  mirrors: []
  connections: 8

profiles:
  # Rendered rooms in NYU's formats, and a narrow PTSN. Needs no network.
  demo: &demo
    name: demo
    source:
      rooms: {train: 90, test: 20, frames: 5, labelled: 2, seed: 0}
    depth: {min: 0.001, max: 10}
    split: {validation: 0.2, seed: 0}
    sample: {frames: 340, seed: 0}
    augment: {samples: 1000, flip: true, colour: 0.2, seed: 0}
    pyramid: {fill: rim}
    weights: {}
    models:
      mean: {method: mean, starts_from: nothing}
      ptsn: &narrow_ptsn
        method: ptsn
        starts_from: nothing
        width: 6
        streams: [1, 2, 3]
        upconv: asymmetric
        dropout: 0.0
        epochs: 2
        batch_size: 4
        accumulate: 1
        augment: true
        zoom: 1.0
        optimiser: adamw
        learning_rate: 0.003
        slow_rate: 1.0
        resnet_rate: 1.0
        momentum: 0.9
        weight_decay: 0.0001
        warm_up: 0.05
        precision: fp32 # so narrow a network gains little from 16 bits
        compile: auto
        data_term: l1
        gradient_weight: 1.0
        diagonal_gradients: false
        scale_invariant_weight: 3.0
        silog_weight: 0.0
        silog_focus: 0.85
        seed: 0
      svr: {method: svr, starts_from: nothing, positions: 3000}
      patch_sae: {method: patch, starts_from: nothing, pretraining: autoencoder, patches: 200,
                  early_patches: 30}
    evaluate: {mirror: false, examples: 5}
    report: {note: "", baseline: null}

  # The paper's three claims, on the demo's rooms. To test them on NYU, see docs/comparing.md.
  ablations: &ablations
    <<: *demo
    name: ablations
    models:
      ptsn: &whole {<<: *narrow_ptsn, epochs: 1, data_term: berhu, scale_invariant_weight: 0.0}
      ptsn_b: {<<: *whole, seed: 1}
      no_pyramid: &no_pyramid {<<: *whole, streams: [2]}
      no_pyramid_b: {<<: *no_pyramid, seed: 1}
      no_gradient_term: &no_gradient_term {<<: *whole, gradient_weight: 0.0}
      no_gradient_term_b: {<<: *no_gradient_term, seed: 1}
      symmetric: &symmetric {<<: *whole, upconv: symmetric}
      symmetric_b: {<<: *symmetric, seed: 1}
      fcrn: {<<: *whole, streams: [2], upconv: symmetric, gradient_weight: 0.0}

  # The paper's recipe: 47,000 raw frames, 120,000 samples. Needs a GPU.
  paper: &paper
    name: paper
    source:
      raw: https://horatio.cs.nyu.edu/mit/silberman/nyu_depth_v2/nyu_depth_v2_raw.zip
      labelled: https://horatio.cs.nyu.edu/mit/silberman/nyu_depth_v2/nyu_depth_v2_labeled.mat
      splits: https://horatio.cs.nyu.edu/mit/silberman/indoor_seg_sup/splits.mat
    depth: {min: 0.001, max: 10}
    split: {validation: 0.04, seed: 0}
    sample: {frames: 47000, seed: 0}
    augment: {samples: 120000, flip: true, colour: 0.2, seed: 0}
    pyramid: {fill: rim}
    weights:
      resnet50: &resnet50
        hub: timm/resnet50.tv_in1k
        sha256: 5d061a3c593d795bfe682d9b152bafbcf550579873492def3515b46db1189888
    models:
      mean: {method: mean, starts_from: nothing}
      ptsn:
        method: ptsn
        starts_from: resnet50
        width: 64
        streams: [1, 2, 3]
        upconv: asymmetric
        dropout: 0.5
        epochs: 30
        batch_size: 16
        accumulate: 1
        augment: true
        zoom: 1.0
        optimiser: sgd
        learning_rate: 0.01
        slow_rate: 0.1
        resnet_rate: 1.0
        momentum: 0.9
        weight_decay: 0.0001
        warm_up: 0.02
        precision: mixed
        compile: auto
        data_term: berhu
        gradient_weight: 1.0
        diagonal_gradients: false
        scale_invariant_weight: 0.0
        silog_weight: 0.0
        silog_focus: 0.85
        seed: 0
    evaluate: {mirror: false, examples: 5}
    report: {note: "", baseline: null}

  # NYU's 795 labelled training frames: a 2.8 GB download, and up to an hour a network on 2 cores.
  labelled: &labelled
    name: labelled
    source:
      labelled: https://horatio.cs.nyu.edu/mit/silberman/nyu_depth_v2/nyu_depth_v2_labeled.mat
      splits: https://horatio.cs.nyu.edu/mit/silberman/indoor_seg_sup/splits.mat
    depth: {min: 0.001, max: 10}
    split: {validation: 0.08, seed: 0}
    sample: {frames: null, seed: 0} # all
    augment: {samples: 3600, flip: true, colour: 0.2, seed: 0}
    pyramid: {fill: rim}
    weights:
      resnet50: *resnet50
      dinov2_small: &dinov2_small
        hub: timm/vit_small_patch14_dinov2.lvd142m
        sha256: 04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081
    models:
      mean: {method: mean, starts_from: nothing}
      dino: &dino
        method: dino
        starts_from: dinov2_small
        size: small
        input_width: 392
        tuned_blocks: 4
        backbone_rate: 0.06
        depth_factor: 0.97
        mirror: true
        epochs: 2
        batch_size: 4
        accumulate: 1
        augment: true
        zoom: 1.25
        optimiser: adamw
        learning_rate: 0.0005
        momentum: 0.9
        weight_decay: 0.01
        warm_up: 0.05
        precision: mixed
        compile: auto
        data_term: none
        gradient_weight: 0.0
        diagonal_gradients: false
        scale_invariant_weight: 0.0
        silog_weight: 1.0
        silog_focus: 0.7
        seed: 0
      ptsn: &ptsn_on_few_frames
        method: ptsn
        starts_from: resnet50
        width: 64
        streams: [1, 2, 3]
        upconv: asymmetric
        dropout: 0.1
        epochs: 1
        batch_size: 8
        accumulate: 1
        augment: true
        zoom: 1.0
        optimiser: adamw
        learning_rate: 0.001
        slow_rate: 0.1
        resnet_rate: 0.1
        momentum: 0.9
        weight_decay: 0.01
        warm_up: 0.05
        precision: mixed
        compile: auto
        data_term: l1
        gradient_weight: 1.0
        diagonal_gradients: false
        scale_invariant_weight: 3.0
        silog_weight: 0.0
        silog_focus: 0.85
        seed: 0
      # Laina's network is PTSN's middle stream, with the up-convolution and loss that PTSN changed.
      fcrn: {<<: *ptsn_on_few_frames, streams: [2], upconv: symmetric, data_term: berhu,
             gradient_weight: 0.0, scale_invariant_weight: 0.0}
      # The second paper's methods.
      svr: &svr
        method: svr
        starts_from: nothing
        patch: 8
        components: 200
        positions: 40000
        place_weight: 0.5
        gamma: 0.25
        penalty: 3.0
        epsilon: 0.3
        smoothing: 8.0
        seed: 0
      patch_sae: &patch_sae
        method: patch
        starts_from: nothing
        network: dense
        hidden: [100, 100]
        pretraining: autoencoder
        output: pixels
        places: true
        patches: 1000
        early_patches: 100
        noise: 0.02
        components: 64
        learning_rate: 0.015
        weight_decay: 0.02
        sparsity: 0.05
        sparsity_weight: 3.0
        atoms: 64
        code_penalty: 0.02
        depth_weight: 100.0
        refinement: 0.0
        seed: 0
      patch_dbn: {<<: *patch_sae, pretraining: rbm}
      patch_dbn_dl: {<<: *patch_sae, pretraining: rbm, refinement: 0.5}
      patch_plain: {<<: *patch_sae, pretraining: none} # to see what pretraining is worth
      patch_cnn: &patch_cnn {<<: *patch_sae, network: cnn, hidden: [10, 20], pretraining: none,
                             components: 400, learning_rate: 0.002, weight_decay: 0.1}
      patch_sparse: {<<: *patch_cnn, output: codes}
    evaluate: {mirror: false, examples: 5}
    report: {note: "", baseline: null}

  # Your own RGB-D frames, sized for about a thousand. See docs/data.md.
  custom: &custom
    name: custom
    source:
      manifest: data/manifest.csv
    depth: {min: 0.001, max: 10}
    split: {validation: 0.08, test: 0.2, seed: 0}
    sample: {frames: null, seed: 0} # all
    augment: {samples: 3600, flip: true, colour: 0.2, seed: 0}
    pyramid: {fill: rim}
    weights:
      resnet50: *resnet50
      dinov2_small: *dinov2_small
    models:
      mean: {method: mean, starts_from: nothing}
      dino: *dino
      ptsn: *ptsn_on_few_frames
    evaluate: {mirror: false, examples: 5}
    report: {note: "", baseline: null}

  # The Washington RGB-D Object crops, unpacked at that path. Each object is a scene.
  washington: &washington
    name: washington
    source:
      folder: data/rgbd-dataset
    depth: {min: 0.001, max: 2}
    split: {validation: 0.04, test: 0.1, seed: 0}
    sample: {frames: 1000, seed: 0}
    augment: {samples: 3600, flip: true, colour: 0.2, seed: 0}
    pyramid: {fill: none}
    weights: {}
    models:
      mean: {method: mean, starts_from: nothing}
      svr: *svr
      patch_cnn: *patch_cnn
    evaluate: {mirror: false, examples: 5}
    report: {note: "", baseline: null}

# Tools that rewrite this file, `dvc exp run` among them, drop an anchor that nothing uses.
anchors: {demo: *demo, ablations: *ablations, paper: *paper, labelled: *labelled,
          custom: *custom, washington: *washington}

profile: *demo
