_target_: mine.method.NearestRelevant
