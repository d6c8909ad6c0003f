# The ten public corpora. `mccws fetch` downloads them into the directory `folder`.
# Most are licensed for research only.
folder: ~/.local/share/mccws/corpora
groups:
  default: &ten [pku, msr, as, cityu, ctb, sxu, cnc, udc, wtb, zx]
  ten: *ten
  sighan2005: [pku, msr, as, cityu]
  sighan2008: [ckip2008, cityu2008, ctb2008, ncc2008, sxu2008]
corpora:
  pku:
    description: Peking University. People's Daily; family and given names are separate words.
    credit: Institute of Computational Linguistics, Peking University; SIGHAN 2005 bakeoff
    licence: research only (SIGHAN 2005)
    format: words
    train:
      path: sighan2005/pku_training.utf8
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/sighan2005/pku_training.utf8
      hash: git:e82c9ed86f1561f93de8c9c245ee2df388cb5521
    test:
      path: sighan2005/pku_test_gold.utf8
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/sighan2005/pku_test_gold.utf8
      hash: git:3771ff2db132f3533e3be103f31be3b4c2dc4875
  msr:
    description: Microsoft Research. News; a whole named entity is one word.
    credit: Microsoft Research; SIGHAN 2005 bakeoff
    licence: research only (SIGHAN 2005)
    format: words
    train:
      path: sighan2005/msr_training.utf8
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/sighan2005/msr_training.utf8
      hash: git:800b3a25310f355de25ceb72d29bec73cf5f655c
    test:
      path: sighan2005/msr_test_gold.utf8
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/sighan2005/msr_test_gold.utf8
      hash: git:76a9a06087da20d62618ba75f3072ad522fdcac1
  as:
    description: Academia Sinica. Taiwan; this copy is in Simplified characters.
    credit: CKIP, Academia Sinica; SIGHAN 2005 bakeoff
    licence: research only (SIGHAN 2005)
    format: words
    train:
      path: sighan2005/as_training.utf8
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/sighan2005/as_training.utf8
      hash: git:793c5cd07abe204710fb0fae9fdb3c4d24ef1b81
    test:
      path: sighan2005/as_test_gold.utf8
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/sighan2005/as_test_gold.utf8
      hash: git:d5f3baffc1bb0a256a9d83403a52799d21f0e32a
  cityu:
    description: City University of Hong Kong. News; this copy is in Simplified characters.
    credit: City University of Hong Kong; SIGHAN 2005 bakeoff
    licence: research only (SIGHAN 2005)
    format: words
    train:
      path: sighan2005/cityu_training.utf8
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/sighan2005/cityu_training.utf8
      hash: git:f2e13b2a5710f4abdd13b8094deeab36f1ffb1b7
    test:
      path: sighan2005/cityu_test_gold.utf8
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/sighan2005/cityu_test_gold.utf8
      hash: git:3fc6c471ce06bc6a366012754dc27763e52c42cf
  ctb:
    description: Penn Chinese Treebank 6. News; words as a parser wants them.
    credit: The Penn Chinese Treebank project; Linguistic Data Consortium
    licence: LDC2007T36; research only
    format: words
    train:
      path: other/ctb/ctb6.train.seg
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/ctb/ctb6.train.seg
      hash: git:c97f80660372cd2368c91070e4962d72606ccb06
    dev:
      path: other/ctb/ctb6.dev.seg
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/ctb/ctb6.dev.seg
      hash: git:d3cd223c4c0785f2d8207f891a269fc491704b69
    test:
      path: other/ctb/ctb6.test.seg
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/ctb/ctb6.test.seg
      hash: git:9419501fc983e9acb92d198dd68201d1b5d345d2
  sxu:
    description: Shanxi University. News.
    credit: Shanxi University
    licence: none stated; treat as research only
    format: words
    train:
      path: other/sxu/train.txt
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/sxu/train.txt
      hash: git:79d00d1053e044cd9a977bd84ce73eff8658e46f
    test:
      path: other/sxu/test.txt
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/sxu/test.txt
      hash: git:fd7b2c21165f82fd983d18112c673ec843e0be88
  cnc:
    description: State Language Commission. A balanced corpus of modern Chinese.
    credit: State Language Commission of China
    licence: none stated; treat as research only
    format: word_pos
    train:
      path: other/cnc/train.txt
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/cnc/train.txt
      hash: git:c8126c86ae7ae5bfdf07bd0ef33b52a21ad03a66
    dev:
      path: other/cnc/dev.txt
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/cnc/dev.txt
      hash: git:cb649481e3414954a7097f084db64232525c3f78
    test:
      path: other/cnc/test.txt
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/cnc/test.txt
      hash: git:c1c96c12428a37c9144c5150091a3c802756ea9f
  udc:
    description: Universal Dependencies, 2017 release, Simplified. Wikipedia; short words.
    credit: Universal Dependencies contributors
    licence: CC BY-NC-SA 4.0
    format: conllu
    train:
      path: other/udc/train.conll
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/udc/train.conll
      hash: git:0721a4f55636043ab8a19ae1b811538cb91a640c
    dev:
      path: other/udc/dev.conll
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/udc/dev.conll
      hash: git:9da4bea088a5112bbbd56c2474987941e492fe1f
    test:
      path: other/udc/test.conll
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/udc/test.conll
      hash: git:69afc553a4303fb2fe651391dce5fd84afe6eb7c
  wtb:
    description: Weibo Treebank. Microblog posts.
    credit: Wang et al. 2014
    licence: research only
    format: conllu
    train:
      path: other/wtb/train.conll
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/wtb/train.conll
      hash: git:9a5dc28a1be7dbccb9d162cc0afca834d2809a42
    dev:
      path: other/wtb/dev.conll
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/wtb/dev.conll
      hash: git:8066ca7765d1a8bce833b7e09411f1fb6012b8e1
    test:
      path: other/wtb/test.conll
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/wtb/test.conll
      hash: git:7d29172cbe865fe7f3bf71187cb0aa0cb05eb0b8
  zx:
    description: The web novel Zhu Xian, in the Penn Treebank's manner.
    credit: Zhang et al. 2014
    licence: none stated; treat as research only
    format: word_pos
    separator: _
    train:
      path: other/zx/train.zhuxian.wordpos
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/zx/train.zhuxian.wordpos
      hash: git:07d3cd6b3f1569cb8e145d8aa63df1c88db6171b
    dev:
      path: other/zx/dev.zhuxian.wordpos
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/zx/dev.zhuxian.wordpos
      hash: git:ae62e5371040ffb3c041374a79b0434230934b23
    test:
      path: other/zx/test.zhuxian.wordpos
      url: https://raw.githubusercontent.com/hankcs/multi-criteria-cws/24be488d88617b1e226db745e23268c9a79bfc54/data/other/zx/test.zhuxian.wordpos
      hash: git:dbda9fe7f08646bff2f4a219439701f6bfaf30a5

  # SIGHAN 2008 is proprietary. If you have a license, put its files (UTF-8, one sentence per line) at these paths
  # under `folder`, or copy this manifest and change `train`, `test` and `encoding`.
  ckip2008:
    credit: CKIP, Academia Sinica; SIGHAN 2008 bakeoff
    licence: proprietary
    format: words
    train: sighan2008/ckip_train.txt
    test: sighan2008/ckip_test.txt
  cityu2008:
    credit: City University of Hong Kong; SIGHAN 2008 bakeoff
    licence: proprietary
    format: words
    train: sighan2008/cityu_train.txt
    test: sighan2008/cityu_test.txt
  ctb2008:
    credit: The Penn Chinese Treebank project; SIGHAN 2008 bakeoff
    licence: proprietary
    format: words
    train: sighan2008/ctb_train.txt
    test: sighan2008/ctb_test.txt
  ncc2008:
    credit: State Language Commission of China; SIGHAN 2008 bakeoff
    licence: proprietary
    format: words
    train: sighan2008/ncc_train.txt
    test: sighan2008/ncc_test.txt
  sxu2008:
    credit: Shanxi University; SIGHAN 2008 bakeoff
    licence: proprietary
    format: words
    train: sighan2008/sxu_train.txt
    test: sighan2008/sxu_test.txt
