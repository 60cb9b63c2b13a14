# @package model.fill
# Model-labelled regions from Corel-5k. The odd-numbered themes stay unseen, for evaluation.
_target_: cbir.categories.model_labels.Filling
root: ??? # the Corel-5k folder
keywords: keywords.csv
themes: themes.csv
only_themes:
  [cd010, cd012, cd020, cd022, cd034, cd046, cd100, cd102, cd104, cd108, cd118, cd120,
   cd122, cd130, cd140, cd142, cd144, cd148, cd152, cd174, cd182, cd276, cd296, cd384]
categories: [brick, cloud, fur, ice, rock, sand, skin, cloth, internal_wall, tarmac, wood]
lookalikes: [ground, elephant, giraffe, zebra, antelope, desert] # bare earth, which is no road
photos_a_category: ${default:}
